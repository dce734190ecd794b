#include "cavity/syndrome/heralds.h"

#include <algorithm>

#include "cavity/parity/column_index.h"
#include "cavity/syndrome/direct.h"
#include "cavity/syndrome/folded_content.h"

namespace cavity::syndrome {

namespace {

/// The Pauli errors of two qubits, which one flag may herald together.
constexpr size_t kLargestGroup = 16;
/// A check at a code's edge can look like a herald by accident. Real ones are more than one check in this
/// many.
constexpr size_t kChecksPerHerald = 64;

}  // namespace

std::optional<Heralds> Heralds::find(const ErrorModel& model) {
    if (is_graphlike(model.checks)) return std::nullopt;
    Heralds found;
    found.herald_of_check_.assign(model.checks.row_count(), kNone);
    found.herald_of_column_.assign(model.priors.size(), kNone);
    found.quiet_model_.priors = model.priors;
    const BinaryMatrix by_check = model.checks.transposed();
    // Every check of a Hamming code is a group too, but those share their columns.
    std::vector<std::pair<uint32_t, std::vector<Member>>> groups;
    Support claims(model.priors.size());
    for (uint32_t check = 0; check < by_check.column_count(); ++check) {
        std::vector<Member> group = group_on(check, by_check.column(check), model);
        for (const Member& member : group) ++claims[member.column];
        if (!group.empty()) groups.emplace_back(check, std::move(group));
    }
    bool has_effects = false;
    for (auto& [check, group] : groups) {
        if (std::ranges::any_of(group, [&](const Member& member) { return claims[member.column] > 1; }))
            continue;
        has_effects |= group.size() > 1;
        found.add_herald(check, std::move(group), model);
    }
    if (!has_effects || found.count() * kChecksPerHerald < model.checks.row_count()) return std::nullopt;

    found.quiet_model_.observables = model.observables;
    found.quiet_model_.checks = BinaryMatrix(model.checks.row_count());
    Support others;
    for (size_t j = 0; j < model.priors.size(); ++j) {
        others.clear();
        std::ranges::copy_if(model.checks.column(j), std::back_inserter(others),
                             [&](uint32_t check) { return found.herald_of_check_[check] == kNone; });
        found.quiet_model_.checks.add_column(others);
    }
    return found;
}

std::vector<Heralds::Member> Heralds::group_on(uint32_t check, std::span<const uint32_t> columns,
                                               const ErrorModel& model) {
    if (columns.empty() || columns.size() > kLargestGroup) return {};
    std::vector<Member> group;
    for (const uint32_t j : columns) {
        if (model.priors[j] == 0 || model.priors[j] > 0.5) return {};
        uint64_t effect = parity::fingerprint(model.checks.column(j)) ^ parity::scramble(check);
        for (const uint32_t observable : observables_of(model, j))
            effect ^= parity::scramble(~uint64_t{observable});
        group.push_back({j, effect});
    }
    std::ranges::sort(group, {}, &Member::effect);
    for (const Member& a : group) {
        for (const Member& b : group) {
            if (std::ranges::count(group, a.effect ^ b.effect, &Member::effect) != 1) return {};
        }
    }
    return group;
}

void Heralds::add_herald(uint32_t check, std::vector<Member> group, const ErrorModel& model) {
    const auto odds_of = [&](uint64_t effect) {
        const double prior = model.priors[std::ranges::find(group, effect, &Member::effect)->column];
        return prior / (1 - prior);
    };
    // If the herald fired, the likeliest member is taken to have happened, and each other effect is a
    // departure from it.
    const uint64_t likeliest =
        std::ranges::max(group, {}, [&](const Member& m) { return odds_of(m.effect); }).effect;
    for (Member& member : group) {
        const double departure = odds_of(member.effect ^ likeliest) / odds_of(likeliest);
        member.prior_if_fired = (member.effect == likeliest ? 1 : departure) / (1 + departure);
        double pairs = 0;
        for (const Member& other : group)
            pairs += odds_of(other.effect) * odds_of(other.effect ^ member.effect) / 2;
        quiet_model_.priors[member.column] = member.effect == 0 ? 0 : std::min(0.5, pairs / (1 + pairs));
        herald_of_column_[member.column] = count();
    }
    herald_of_check_[check] = count();
    members_.push_back(group);
}

bool Heralds::are_changed_by(std::span<const ColumnPrior> own) const {
    return std::ranges::any_of(
        own, [&](const ColumnPrior& one) { return herald_of_column_[one.column] != kNone; });
}

void Heralds::take_fired(Support& syndrome, Support& fired, std::vector<ColumnPrior>& priors) const {
    std::erase_if(syndrome, [&](uint32_t check) {
        const uint32_t herald = herald_of_check_[check];
        if (herald == kNone) return false;
        fired.push_back(herald);
        for (const Member& member : members_[herald].subspan(1))
            priors.push_back({member.column, member.prior_if_fired});
        return true;
    });
}

void Heralds::drop_identities(Support& correction) const {
    std::erase_if(correction, [&](uint32_t j) {
        return herald_of_column_[j] != kNone && members_[herald_of_column_[j]][0].column == j;
    });
}

void Heralds::restore(std::span<const uint32_t> fired, Support& correction) const {
    std::vector<std::pair<uint32_t, uint64_t>> effects;  // With their heralds.
    effects.reserve(fired.size() + correction.size());
    for (const uint32_t herald : fired) effects.emplace_back(herald, 0);
    std::erase_if(correction, [&](uint32_t j) {
        const uint32_t herald = herald_of_column_[j];
        if (herald != kNone)
            effects.emplace_back(herald, std::ranges::find(members_[herald], j, &Member::column)->effect);
        return herald != kNone;
    });
    std::ranges::sort(effects);
    for (auto next = effects.begin(); next != effects.end();) {
        const uint32_t herald = next->first;
        const bool has_fired = next->second == 0;
        uint64_t sum = 0;
        for (; next != effects.end() && next->first == herald; ++next) sum ^= next->second;
        if (!has_fired && sum == 0) continue;
        correction.push_back(std::ranges::find(members_[herald], sum, &Member::effect)->column);
        if (!has_fired) correction.push_back(members_[herald][0].column);
    }
    std::ranges::sort(correction);
}

}  // namespace cavity::syndrome
