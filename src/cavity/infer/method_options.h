#pragma once

// Each approximate method's share of the options of `infer`.

#include "cavity/base/limits.h"
#include "cavity/infer/infer.h"
#include "cavity/regions/gbp.h"
#include "cavity/sampling/sampler_options.h"
#include "cavity/variational/variational.h"

namespace cavity::inference {

inline regions::GbpOptions gbp_options(const InferOptions& all) {
    return {all, all, all.task, all.memory_limit.value_or(ByteCount()).bytes, all.seed};
}

inline variational::VariationalOptions variational_options(const InferOptions& all) {
    return {all, all.task, all.memory_limit.value_or(ByteCount()).bytes, all.seed};
}

inline sampling::SamplerOptions sampler_options(const InferOptions& all) {
    return {all.task, all.memory_limit.value_or(ByteCount{usable_memory() / 2}).bytes,
            all.has_limit() ? 0 : InferOptions::kDefaultPrecision, all.seed, all.threads};
}

}  // namespace cavity::inference
