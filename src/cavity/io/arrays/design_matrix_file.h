#pragma once

#include <memory>
#include <string>

#include "cavity/glm/matrix.h"
#include "cavity/io/arrays/array_file.h"

namespace cavity::io {

/// The matrix and the observations of a generalised linear model, from .npy, Matrix Market or CSV. They are
/// read together, since the length of each tells whether the other has a header.
class DesignMatrixFile {
  public:
    DesignMatrixFile(const std::string& path, const std::string& observations_path,
                     const TableOptions& options = {});

    const glm::Matrix& matrix() const { return *matrix_; }
    const std::vector<double>& observations() const { return observations_; }

  private:
    void take_array(NumericArray array);
    void take_entries(const CoordinateMatrix& file);

    std::vector<double> observations_;
    NumericArray array_;
    std::unique_ptr<glm::Matrix> matrix_;
};

}  // namespace cavity::io
