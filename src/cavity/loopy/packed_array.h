#pragma once

#include <span>

#include "cavity/base/buffer.h"
#include "cavity/factors/potential.h"
#include "cavity/loopy/bp_options.h"

namespace cavity::loopy {

/// The numbers in a stored message. Messages are scaled to a largest entry of 1, so two states need only one
/// number: r for the weights (1, r) and -r for (r, 1), or ln m(1) - ln m(0) among logarithms.
constexpr size_t packed_length(State states) {
    return states == 2 ? 1 : states;
}

constexpr Scale scale_of(Precision precision) {
    return precision == Precision::log ? Scale::log : Scale::linear;
}

/// No stored weight falls below a floor, so no message is ever all zero, and a weight that was too small to
/// hold can grow again. Hard zeros are kept apart, in `Domains`.
///
/// Raising a weight to the floor moves the belief of its node by at most floor / z, z being the node's
/// normaliser. While every z is above `kLeastNormaliser` that is less than rounding; otherwise the run needs
/// a wider type.
template <typename T, Scale S>
struct WeightRange {
    static constexpr T kFloor = S == Scale::log ? T(-1e280) : sizeof(T) == 4 ? T(0x1p-120) : T(0x1p-1000);
    static constexpr T kLeastNormaliser = sizeof(T) == 4 ? T(0x1p-90) : T(0x1p-940);
};

/// Messages or weights in one of the precisions, as the kernels read them.
class PackedArray {
  public:
    PackedArray() = default;
    /// Every message starts uniform. The numbers of one message lie `stride` apart.
    PackedArray(Precision precision, size_t size, size_t stride) { reset(precision, size, stride); }
    /// The same, in the old memory where that serves.
    void reset(Precision precision, size_t size, size_t stride);

    Precision precision() const { return precision_; }
    template <typename T>
    T* data() const {
        if constexpr (std::is_same_v<T, float>) {
            return const_cast<T*>(floats_.data());
        } else {
            return const_cast<T*>(doubles_.data());
        }
    }

    void set(size_t index, double value) {
        if (precision_ == Precision::float32) {
            floats_[index] = static_cast<float>(value);
        } else {
            doubles_[index] = value;
        }
    }
    double get(size_t index) const {
        return precision_ == Precision::float32 ? floats_[index] : doubles_[index];
    }

    /// Messages here are on the precision's own scale, with a largest entry of one.
    void write(size_t address, std::span<const double> message);
    void read(size_t address, std::span<double> message) const;

    /// Changes the precision of an array of messages.
    void convert(Precision precision);

  private:
    double floor() const;

    Precision precision_ = Precision::float32;
    size_t stride_ = 1;
    Buffer<float> floats_;
    Buffer<double> doubles_;
};

}  // namespace cavity::loopy
