#include "cavity/io/plumbing/json_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

JsonWriter& JsonWriter::open(char bracket) {
    constexpr size_t kDeepestSpread = 2;
    begin_value();
    out_ << bracket;
    if (bracket == '{' && spread_depth_ == depth_ && depth_ < kDeepestSpread) ++spread_depth_;
    ++depth_;
    first_ = true;
    return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
    if (depth_-- == spread_depth_) {
        --spread_depth_;
        if (!first_) break_line(depth_);
    }
    out_ << bracket;
    first_ = false;
    return end_value();
}

JsonWriter& JsonWriter::key(std::string_view name) {
    if (depth_ == spread_depth_) {
        if (!first_) out_ << ',';
        break_line(depth_);
    } else if (!first_) {
        out_ << ", ";
    }
    write_string(name);
    out_ << ": ";
    after_key_ = true;
    return *this;
}

JsonWriter& JsonWriter::members(const Pieces& pieces, FunctionRef<void(JsonWriter&, size_t)> write) {
    pieces.write(out_, [&](Output& piece, size_t begin, size_t end) {
        JsonWriter json(piece);
        json.depth_ = depth_;
        json.spread_depth_ = spread_depth_;
        json.first_ = first_ && begin == 0;
        for (size_t i = begin; i < end; ++i) write(json, i);
    });
    first_ = first_ && pieces.count == 0;
    return *this;
}

void JsonWriter::break_line(size_t depth) {
    out_ << '\n';
    for (size_t level = 0; level < depth; ++level) out_ << "  ";
}

void JsonWriter::write_string(std::string_view text) {
    out_ << '"';
    if (std::ranges::all_of(text,
                            [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '"' && c != '\\'; })) {
        out_ << text;
    } else {
        for (const char c : to_utf8(text)) {
            if (c == '"' || c == '\\') out_ << '\\';
            if (static_cast<unsigned char>(c) < ' ') {
                out_ << fmt::format("\\u{:04x}", static_cast<int>(c));
            } else {
                out_ << c;
            }
        }
    }
    out_ << '"';
}

}  // namespace cavity::io
