#if defined(CAVITY_CODES_BYTE_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_CODES_BYTE_TABLE_INL_H
#undef CAVITY_CODES_BYTE_TABLE_INL_H
#else
#define CAVITY_CODES_BYTE_TABLE_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// A function of unsigned bytes, given at 0 to 15 and constant from there on. The values must outlive it.
template <typename D>
class ByteTable {
  public:
#if HWY_TARGET == HWY_SCALAR
    explicit ByteTable(const uint8_t* values) : values_(values) {}
    hn::Vec<D> operator()(hn::Vec<D> x) const { return hn::Set(D(), values_[HWY_MIN(hn::GetLane(x), 15)]); }

  private:
    const uint8_t* values_;
#else
    HWY_INLINE explicit ByteTable(const uint8_t* values) : values_(hn::LoadDup128(D(), values)) {}
    HWY_INLINE hn::Vec<D> operator()(hn::Vec<D> x) const {
        return hn::TableLookupBytes(values_, hn::Min(x, hn::Set(D(), 15)));
    }

  private:
    hn::Vec<D> values_;
#endif
};

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
