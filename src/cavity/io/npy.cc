#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/array_file.h"
#include "cavity/io/tokenizer.h"

namespace cavity {

namespace {

class NpyParser {
  public:
    explicit NpyParser(Input& input) : input_(input) {}

    NumericArray parse(std::string_view start) {
        read_header(start);
        double count = 1;
        for (const size_t length : array_.shape) count *= length;
        const std::string_view type = std::string_view(type_).substr(std::min<size_t>(1, type_.size()));
        require_memory(count * (type == "f4" ? 4 : 8), input_.name());
        count_ = static_cast<size_t>(count);
        const std::pair<std::string_view, void (NpyParser::*)()> readers[] = {
            {"f8", &NpyParser::read_values<double>},   {"f4", &NpyParser::read_values<float>},
            {"b1", &NpyParser::read_values<uint8_t>},  {"i1", &NpyParser::read_values<int8_t>},
            {"u1", &NpyParser::read_values<uint8_t>},  {"i2", &NpyParser::read_values<int16_t>},
            {"u2", &NpyParser::read_values<uint16_t>}, {"i4", &NpyParser::read_values<int32_t>},
            {"u4", &NpyParser::read_values<uint32_t>}, {"i8", &NpyParser::read_values<int64_t>},
            {"u8", &NpyParser::read_values<uint64_t>}};
        for (const auto& [name, reader] : readers) {
            if (name != type) continue;
            (this->*reader)();
            if (char extra = 0; input_.read({&extra, 1}) > 0)
                fail("{}: the file goes on after its {} numbers; it must hold one array", input_.name(),
                     count_);
            return std::move(array_);
        }
        fail("{}: expected booleans, integers, float32 or float64, but the dtype is '{}'", input_.name(),
             type_);
    }

  private:
    std::string read_header_bytes(size_t count) {
        std::string bytes(count, '\0');
        if (input_.read(bytes) < count) fail("{}: the file ends inside its .npy header", input_.name());
        return bytes;
    }

    void read_header(std::string_view start) {
        constexpr std::string_view kMagic = "\x93NUMPY";
        constexpr size_t kLongestHeader = size_t{1} << 20;
        if (std::string(start) + read_header_bytes(kMagic.size() - start.size()) != kMagic)
            fail("{}: this is not a .npy file, as numpy.save writes them", input_.name());
        const int version = static_cast<unsigned char>(read_header_bytes(2)[0]);
        if (version < 1 || version > 3)
            fail("{}: expected .npy version 1 to 3, but got {}", input_.name(), version);
        const std::string digits = read_header_bytes(version == 1 ? 2 : 4);
        size_t length = 0;
        for (size_t k = digits.size(); k-- > 0;)
            length = 256 * length + static_cast<unsigned char>(digits[k]);
        if (length > kLongestHeader) fail("{}: the .npy header claims {} bytes", input_.name(), length);

        const std::string header = read_header_bytes(length);
        Tokenizer in(header, input_.name(), {.punctuation = "{}()[", .separators = "'\":,"});
        in.expect("{");
        bool has_shape = false;
        while (!in.accept("}")) {
            if (in.accept("descr")) {
                if (in.at_punctuation())
                    fail("{}: expected plain numbers, but the dtype has fields", input_.name());
                type_ = in.token("a dtype");
            } else if (in.accept("fortran_order")) {
                array_.column_major = in.accept("True");
                if (!array_.column_major) in.expect("False");
            } else {
                in.expect("shape");
                in.expect("(");
                while (!in.accept(")")) array_.shape.push_back(in.integer("a length"));
                has_shape = true;
            }
        }
        if (!has_shape) fail("{}: the .npy header gives no shape", input_.name());
    }

    template <typename T>
    void read_values() {
        Buffer<T> values(count_);
        char* const bytes = reinterpret_cast<char*>(values.data());
        const size_t got = count_ == 0 ? 0 : input_.read({bytes, count_ * sizeof(T)}) / sizeof(T);
        if (got < count_)
            fail("{}: expected {} numbers, but the file ends after {}", input_.name(), count_, got);
        if (type_[0] == (std::endian::native == std::endian::little ? '>' : '<')) {
            for (size_t k = 0; k < count_; ++k)
                std::reverse(bytes + k * sizeof(T), bytes + (k + 1) * sizeof(T));
        }
        if constexpr (std::is_floating_point_v<T>) {
            array_.values = std::move(values);
        } else {
            array_.values = Buffer<double>(values.begin(), values.end());
        }
    }

    Input& input_;
    NumericArray array_;
    std::string type_;
    size_t count_ = 0;
};

}  // namespace

NumericArray parse_npy(Input& input, std::string_view start) {
    return NpyParser(input).parse(start);
}

}  // namespace cavity
