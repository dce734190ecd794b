#pragma once

#include <memory>
#include <string>

#include "cavity/glm/matrix.h"
#include "cavity/io/array_file.h"

namespace cavity {

/// The matrix of a generalised linear model, from .npy, Matrix Market or CSV, with the numbers that it views.
class DesignMatrixFile {
  public:
    explicit DesignMatrixFile(const std::string& path);

    const glm::Matrix& matrix() const { return *matrix_; }

  private:
    void take_array(NumericArray array);
    void take_entries(const CoordinateMatrix& file);

    NumericArray array_;
    std::unique_ptr<glm::Matrix> matrix_;
};

}  // namespace cavity
