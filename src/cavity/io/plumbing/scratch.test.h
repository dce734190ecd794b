#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "cavity/base/testing.test.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

/// A folder that lasts for one test.
class ScratchFolder {
  public:
    ScratchFolder() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
    ~ScratchFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    std::string path(const std::string& name) const { return folder_ + "/" + name; }
    /// Makes a file of exactly these bytes and returns its path.
    std::string write(const std::string& name, std::string_view bytes) const {
        std::ofstream(path(name), std::ios::binary) << bytes;
        return path(name);
    }
    std::string read(const std::string& name) const { return std::string(Input(path(name)).read_all()); }
    size_t file_count() const { return std::distance(std::filesystem::directory_iterator(folder_), {}); }

  private:
    std::string folder_ = testing::TempDir() + "cavity-XXXXXX";
};

}  // namespace cavity::io
