#include "cavity/base/parallel.h"
#include "cavity/codes/batch.h"
#include "cavity/io/channel_codes/frames_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class Encode final : public Command {
  public:
    explicit Encode(CLI::App& program)
        : Command(program, "encode", "Turn messages into codewords",
                  "echo 10110 | cavity encode --code conv:171,133 --in -", {"table", "json", "csv", "npy"}) {
        add_argument("--code", code_name_, "A file (.alist, .qc, .mtx), or a name such as nr:k=8448,n=25344");
        add_argument("--in", in_path_, "The messages: a frame a line of text, or .npy");
        add_option("threads", threads_, "Threads to use; 0 is all");
        add_option("alist_order", alist_order_, kAlistOrderHelp);
        add_options(tables_);
        reads(code_name_, in_path_);
    }

    Exit run() override {
        io::FrameReader reader(in_path_, io::FrameReader::Values::bits, tables_);
        const auto code = load_code(code_name_, {.k = reader.row_width()}, alist_order_);
        Output out(output_path());
        if (format() != "json") {
            io::FrameWriter<uint8_t> writer(out, format(), code->n(), reader.frame_count(code->k()));
            encode_stream(*code, reader, [&](std::span<const uint8_t> words) {
                writer.write(words, words.size() / code->n());
            });
            writer.finish();
            out.commit();
            return Exit::answered;
        }
        io::JsonWriter json(out);
        json.begin_object().field("k", code->k()).field("n", code->n()).key("words").begin_array();
        const size_t frames = encode_stream(*code, reader, [&](std::span<const uint8_t> words) {
            for (; !words.empty(); words = words.subspan(code->n()))
                json.value(io::bits_as_text(words.first(code->n())));
        });
        json.end_array().field("frames", frames).end_object();
        out.commit();
        return Exit::answered;
    }

  private:
    std::vector<const char*> formats_by_name() const override { return {"01", "json", "csv", "npy"}; }

    size_t encode_stream(const Code& code, io::FrameReader& reader,
                         FunctionRef<void(std::span<const uint8_t>)> write) const {
        const size_t block = thread_count(threads_) * round_up(1 + (size_t{1} << 20) / code.n(), 64);
        ProgressLine line;
        const ProgressCallback show = line.callback();
        ProgressReporter progress(show);
        Buffer<uint8_t> messages;
        size_t frames = 0;
        while (const size_t count = reader.read(block, code.k(), messages)) {
            write(encode_batch(code, messages, threads_));
            progress.report({"frames", static_cast<double>(frames += count), 0});
        }
        return frames;
    }

    std::string code_name_, in_path_;
    size_t threads_ = 0;
    AlistOrder alist_order_ = AlistOrder::automatic;
    TableOptions tables_;
};

}  // namespace

std::unique_ptr<Command> make_encode(CLI::App& program) {
    return std::make_unique<Encode>(program);
}

}  // namespace cavity::cli
