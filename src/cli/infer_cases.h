#pragma once

#include "cavity/infer/infer.h"
#include "cavity/io/models/answer_file.h"

namespace cavity::cli {

/// `cavity infer --cases`: reads, answers and writes a block of rows at a time, and commits the output.
void infer_cases(const FactorGraph& model, const Evidence& shared, InferOptions options,
                 const std::string& path, const std::vector<std::string>& carry, io::AnswerFormat format,
                 Output& out);

}  // namespace cavity::cli
