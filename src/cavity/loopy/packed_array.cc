#include "cavity/loopy/packed_array.h"

#include "cavity/base/limits.h"

namespace cavity::loopy {

void PackedArray::reset(Precision precision, size_t size, size_t stride) {
    if (precision != precision_) *this = {};
    precision_ = precision;
    stride_ = stride;
    require_memory(static_cast<double>(size) * (precision == Precision::float32 ? 4 : 8),
                   "belief propagation");
    if (precision == Precision::float32) {
        floats_.assign(size, 1);
    } else {
        doubles_.assign(size, precision == Precision::log ? 0 : 1);
    }
}

double PackedArray::floor() const {
    if (precision_ == Precision::float32) return WeightRange<float, Scale::linear>::kFloor;
    return precision_ == Precision::log ? WeightRange<double, Scale::log>::kFloor
                                        : WeightRange<double, Scale::linear>::kFloor;
}

void PackedArray::write(size_t address, std::span<const double> message) {
    const auto floored = [&](size_t state) { return std::max(message[state], floor()); };
    if (message.size() != 2) {
        for (size_t state = 0; state < message.size(); ++state)
            set(address + state * stride_, floored(state));
    } else if (precision_ == Precision::log) {
        set(address, floored(1) - floored(0));
    } else {
        set(address, std::copysign(std::min(floored(0), floored(1)), message[0] - message[1]));
    }
}

void PackedArray::read(size_t address, std::span<double> message) const {
    if (message.size() != 2) {
        for (size_t state = 0; state < message.size(); ++state)
            message[state] = get(address + state * stride_);
        return;
    }
    const double packed = get(address);
    if (precision_ == Precision::log) {
        message[0] = std::min(-packed, 0.0);
        message[1] = std::min(packed, 0.0);
    } else {
        const bool first_is_smaller = packed < 0;
        message[first_is_smaller ? 0 : 1] = std::abs(packed);
        message[first_is_smaller ? 1 : 0] = 1;
    }
}

void PackedArray::convert(Precision precision) {
    if (precision == precision_) return;
    const size_t size = floats_.size() + doubles_.size();
    PackedArray converted(precision, size, stride_);
    for (size_t i = 0; i < size; ++i) {
        // A sign marks a two-state message whose first weight is the smaller, and other entries have none.
        const double packed = get(i);
        const bool from_log = precision_ == Precision::log;
        const bool marked = from_log ? packed > 0 : packed < 0;
        const double entry = rescale(from_log ? -std::abs(packed) : std::abs(packed), scale_of(precision_),
                                     scale_of(precision));
        converted.set(i, (marked ? -1 : 1) * std::max(entry, converted.floor()));
    }
    *this = std::move(converted);
}

}  // namespace cavity::loopy
