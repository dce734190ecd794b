#include "cavity/codes/ldpc/ldpc_code.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/codes/ldpc/decoder.h"
#include "cavity/codes/ldpc/encoder.h"

namespace cavity {

using namespace codes;

namespace {

void check_column_lists(const LdpcDefinition& code) {
    const size_t count = code.checks.column_count();
    const auto check = [&](const Support& columns, const char* what, bool may_repeat,
                           std::span<const uint32_t> known) {
        enum Use : uint8_t { unused, listed, fixed };
        std::vector<Use> uses(count, unused);
        for (const uint32_t column : known) uses[column] = fixed;
        for (const uint32_t column : columns) {
            if (column >= count) fail("{} column {} is outside a matrix of {} columns", what, column, count);
            if (uses[column] == fixed) fail("column {} cannot be both known and {}", column, what);
            if (uses[column] == listed && !may_repeat) fail("{} column {} is listed twice", what, column);
            uses[column] = listed;
        }
    };
    check(code.known, "known", false, {});
    if (code.sent) check(*code.sent, "sent", true, code.known);
    if (code.information) check(*code.information, "information", false, code.known);
}

}  // namespace

Support other_columns(size_t count, std::span<const uint32_t> columns) {
    std::vector<bool> listed(count);
    for (const uint32_t column : columns) {
        if (column >= count) fail("column {} is outside a matrix of {} columns", column, count);
        listed[column] = true;
    }
    Support others;
    for (uint32_t column = 0; column < count; ++column) {
        if (!listed[column]) others.push_back(column);
    }
    return others;
}

struct LdpcCode::Plan {
    LdpcEncoder encoder;
    DecodingGraph graph;
};

LdpcCode::LdpcCode(LdpcDefinition definition) : definition_(std::move(definition)) {
    require_memory(48.0 * (checks().row_count() + checks().column_count() + checks().entry_count()),
                   "a code with a matrix of this size");
    check_column_lists(definition_);
    if (!definition_.sent) definition_.sent = other_columns(checks().column_count(), known());
    if (sent().empty()) fail("this code sends no bit");
    const Triangulation triangulation = triangulate(definition_);
    definition_.information = triangulation.information;
    if (information().empty()) {
        fail("this {} x {} check matrix leaves no message bit; its rows must be checks, and its columns bits",
             checks().row_count(), checks().column_count());
    }
    const CirculantForm form = find_circulants(checks());
    plan_ = std::make_shared<Plan>(LdpcEncoder(definition_, triangulation, form.places),
                                   DecodingGraph(definition_, form));
}

void LdpcCode::encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const {
    if (messages.size() % k() != 0 || words.size() != messages.size() / k() * n()) {
        fail("expected {} bits and room for {} a frame, but got {} bits and room for {}", k(), n(),
             messages.size(), words.size());
    }
    plan_->encoder.encode(messages, words);
}

std::unique_ptr<FrameDecoder> LdpcCode::decoder(const DecodingOptions& options) const {
    return make_ldpc_decoder(plan_->graph, options);
}

Support LdpcCode::punctured() const {
    Support accounted = *definition_.sent;
    accounted.insert(accounted.end(), known().begin(), known().end());
    return other_columns(checks().column_count(), accounted);
}

size_t LdpcCode::circulant_size() const {
    return plan_->graph.size;
}

const LdpcEncoder& LdpcCode::encoder() const {
    return plan_->encoder;
}

const DecodingGraph& LdpcCode::decoding_graph() const {
    return plan_->graph;
}

LdpcDefinition combine_transmissions(std::span<const LdpcCode* const> transmissions) {
    if (transmissions.empty()) fail("there is no transmission to combine");
    LdpcDefinition all = transmissions[0]->definition();
    for (size_t i = 1; i < transmissions.size(); ++i) {
        const LdpcDefinition& next = transmissions[i]->definition();
        if (next.checks != all.checks || next.known != all.known || next.information != all.information) {
            fail("transmission {} is of another code than the first; 5G transmissions must share k and bg",
                 i + 1);
        }
        all.sent->insert(all.sent->end(), next.sent->begin(), next.sent->end());
    }
    return all;
}

}  // namespace cavity
