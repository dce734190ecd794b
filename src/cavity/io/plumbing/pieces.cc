#include "cavity/io/plumbing/pieces.h"

#include <algorithm>

#include "cavity/base/parallel.h"

namespace cavity::io {

void Pieces::write(Output& out, FunctionRef<void(Output&, size_t, size_t)> write) const {
    constexpr size_t kNumbersPerPiece = 8192, kPiecesPerThread = 8;
    const size_t grain = 1 + kNumbersPerPiece / (numbers_per_item + 1);
    if (count <= grain || thread_count(threads) == 1) return write(out, 0, count);
    std::vector<std::string> texts(kPiecesPerThread * thread_count(threads));
    for (size_t first = 0; first < count; first += grain * texts.size()) {
        parallel_for(threads, std::min(count - first, grain * texts.size()), grain,
                     [&](size_t begin, size_t end) {
                         Output piece(&texts[begin / grain]);
                         write(piece, first + begin, first + end);
                         piece.commit();
                     });
        for (std::string& text : texts) {
            out << text;
            text.clear();
        }
    }
}

}  // namespace cavity::io
