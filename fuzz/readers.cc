// Every reader, with the inputs that its fuzzing starts from.

#include "readers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/arrays/array_file.h"
#include "cavity/io/arrays/design_matrix_file.h"
#include "cavity/io/channel_codes/frames_file.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/dem.h"
#include "cavity/io/dimacs.h"
#include "cavity/io/error_rates_file.h"
#include "cavity/io/evidence_file.h"
#include "cavity/io/linear_system_file.h"
#include "cavity/io/model_file.h"
#include "cavity/io/models/cases_file.h"
#include "cavity/io/models/regions_file.h"
#include "cavity/io/plumbing/utf8.h"
#include "cavity/io/syndromes/prior_changes.h"
#include "cavity/io/syndromes/priors.h"
#include "cavity/io/syndromes/shots.h"

namespace cavity {

namespace {

using namespace std::string_literals;

/// Few, so that short inputs cross the boundary between two blocks.
constexpr size_t kRowsAtOnce = 3;

/// For the readers that take a path. The file is in memory, and lasts until the next call.
std::string as_file(std::string_view bytes) {
    static const int descriptor = memfd_create("input", 0);
    if (ftruncate(descriptor, std::ssize(bytes)) != 0 ||
        pwrite(descriptor, bytes.data(), bytes.size(), 0) < 0)
        std::abort();
    return fmt::format("/proc/self/fd/{}", descriptor);
}

std::string example(const std::string& name) {
    return std::string(io::Input(CAVITY_SOURCE_DIR "/examples/" + name).read_all());
}

std::string npy_of(std::string_view kind, size_t rows, size_t columns) {
    return written_by([&](Output& out) { io::write_npy_header(out, kind, {rows, columns}); }) +
           std::string(rows * columns * (kind[1] - '0'), '\0');
}

std::string model_text(const FactorGraph& model, ModelFormat format) {
    return written_by([&](Output& out) { write_model(model, out, format); });
}

/// What was read must also be written, and read back.
FuzzedReader model_reader(std::string_view name, ModelFormat format, std::vector<std::string> seeds) {
    const auto read = [format](std::string_view bytes) {
        const FactorGraph model =
            parse_model(bytes, bytes.size() % 8 == 0 ? std::nullopt : std::optional(format));
        const auto is_large = [](State states) { return states > 1000; };
        if (std::ranges::any_of(model.cardinalities(), is_large)) return;
        const ModelFormat written = format == ModelFormat::net  ? ModelFormat::bif
                                    : format > ModelFormat::dot ? ModelFormat::uai
                                                                : format;
        const std::string text = model_text(model, written);
        try {
            if (parse_model(text, written).variable_count() != model.variable_count()) std::abort();
        } catch (const LimitError&) {
            throw;
        } catch (const InputError& error) {
            throw std::logic_error(error.what());
        }
    };
    return {name, read, std::move(seeds)};
}

void read_cases(std::string_view bytes, const FactorGraph& model) {
    io::CasesReader reader(as_file(bytes), model);
    reader.describe_carried_columns();
    for (io::CasesReader::Block block; reader.read(kRowsAtOnce, block);) continue;
}

/// The length picks what the numbers are to become.
void read_numbers(std::string_view bytes) {
    const std::string path = as_file(bytes);
    switch (bytes.size() % 4) {
        case 0:
            return void(io::read_vector(path, 2));
        case 1:
            return void(io::read_columns(path, 2, "b"));
        case 2:
            return void(read_symmetric_matrix(path));
        default:
            return void(io::DesignMatrixFile(path, path));
    }
}

void read_matrix_market(std::string_view bytes) {
    bytes.size() % 5 == 0 ? void(io::read_binary_matrix(as_file(bytes)).transposed()) : read_numbers(bytes);
}

/// The first byte gives the format, the kind of bits and whether observables follow, and the second their
/// number.
void read_shots(std::string_view bytes) {
    if (bytes.size() < 2) return;
    const auto choice = static_cast<unsigned char>(bytes[0]), width = static_cast<unsigned char>(bytes[1]);
    io::ShotReader reader(as_file(bytes.substr(2)),
                          {static_cast<io::ShotFormat>(choice % 6), static_cast<io::ShotBits>(choice / 6 % 3),
                           width, static_cast<YesOrNo>(choice / 18 % 3), choice / 54U});
    for (std::vector<uint8_t> packed; reader.read(kRowsAtOnce, packed) == kRowsAtOnce;) continue;
}

void read_priors(std::string_view bytes) {
    io::PriorsReader reader(as_file(bytes), 3);
    for (std::vector<double> priors; reader.per_shot() && reader.read(kRowsAtOnce, priors) > 0;) continue;
}

void read_prior_changes(std::string_view bytes) {
    io::PriorChangeTable table(as_file(bytes), parse_folded_dem("error(0.1) D0\nerror(0.1) D1"), false);
    table.next(kRowsAtOnce);
    table.require_end();
}

/// A model that was read must be written with its own priors, and give the same matrix.
void read_and_rewrite_dem(std::string_view bytes) {
    const FoldedModel model = parse_folded_dem(bytes);
    const std::string text =
        written_by([&](Output& out) { rewrite_dem(bytes, model.mechanisms().priors(), out); });
    if (parse_dem(text).checks != model.unrolled().checks) std::abort();
}

/// The first byte tells bits from LLRs, and float32 from float64.
void read_frames(std::string_view bytes) {
    if (bytes.empty()) return;
    io::FrameReader reader(as_file(bytes.substr(1)), static_cast<io::FrameReader::Values>(bytes[0] & 1));
    Buffer<float> llrs;
    Buffer<double> wide_llrs;
    Buffer<uint8_t> bits;
    const auto read_all = [&](auto& frames) {
        while (reader.read(kRowsAtOnce, 4, frames) > 0) continue;
    };
    (bytes[0] & 1) == 0 ? read_all(bits) : (bytes[0] & 2) == 0 ? read_all(llrs) : read_all(wide_llrs);
}

/// The format is told from the text, and a small matrix goes on to become a code.
void read_check_matrix(std::string_view bytes) {
    LdpcDefinition definition = read_ldpc_file(as_file(bytes));
    if (definition.checks.row_count() + definition.checks.column_count() < 200)
        LdpcCode{std::move(definition)};
}

/// Leaves out what could be the path of a file.
void read_code_name(std::string_view bytes) {
    if (bytes.find(':') == std::string_view::npos || bytes.starts_with('/') || bytes.starts_with('.')) return;
    load_code(io::to_utf8(bytes), {.k = bytes.size() % 3});
}

}  // namespace

std::vector<FuzzedReader> fuzzed_readers() {
    const FactorGraph named = parse_model(example("greenhouse.bif"));
    const FactorGraph unnamed = parse_model("MARKOV 3 2 3 1 2 2 1 0 0 6 1 0 2.5 1e-400 3 1e400 1 7");
    const auto both_models = [=](auto read) {
        return [=](std::string_view bytes) { read(bytes, bytes.size() % 4 == 0 ? unnamed : named); };
    };
    const BinaryMatrix hamming = io::read_binary_matrix(CAVITY_SOURCE_DIR "/examples/hamming.mtx");
    return {
        model_reader("uai", ModelFormat::uai,
                     {model_text(named, ModelFormat::uai), model_text(unnamed, ModelFormat::uai),
                      "BAYES\n2\n2 3\n2\n1 0\n2 0 1\n\n2\n.3 .7\n6\n.5 .1 .3 .1 .2 .8"}),
        model_reader("lg", ModelFormat::lg, {"MARKOV 2 2 2 1 2 0 1 4 0 -inf 2.5 -1e3"}),
        model_reader("uai-pgmpy", ModelFormat::uai_pgmpy, {model_text(named, ModelFormat::uai_pgmpy)}),
        model_reader("uai-pyagrum", ModelFormat::uai_pyagrum,
                     {model_text(named, ModelFormat::uai_pyagrum),
                      "MARKOV\n2 # nbr Nodes\n2 1\n1\n2 0 1\n2 # {1, 0}\n1 2"}),
        model_reader(
            "bif", ModelFormat::bif,
            {example("greenhouse.bif"),
             "probability (b | \"a 1\") { default .5 .5; (y) 1e-400 1; property function max; } /* */\n"
             "variable \"a 1\" { type discrete [2] {y, n}; } variable b { type discrete [2] {<5 5+} }\n"
             "probability (\"a 1\") { table 0.3 0.7; }",
             "variable a b { type discrete [2] { (0, 1], very high }; } variable c { type discrete [1] { x "
             "}; }\n"
             "probability (a b) { table 1 0; } probability (c | a b) { ((0, 1]) 1; (very high) 1; }"}),
        model_reader(
            "xmlbif", ModelFormat::xmlbif,
            {model_text(named, ModelFormat::xmlbif),
             "<BIF><NETWORK><VARIABLE TYPE='nature'><NAME>a&lt;</NAME><OUTCOME>y</OUTCOME></VARIABLE>"
             "<DEFINITION><FOR>a&lt;</FOR><TABLE><!-- c --><![CDATA[1]]></TABLE></DEFINITION>"
             "</NETWORK></BIF>"}),
        model_reader("net", ModelFormat::net,
                     {"net { size = (1 2); } node a { states = (\"y\" \"n\"); } % c\n"
                      "discrete node b { states = (\"\" \"\"); state_values = (0 1 2); }\n"
                      "potential (a) { data = (3 1); } potential (b | a) { data = ((9 1) (2 8)); }",
                      "class c { inputs = (); node a { states = (y); } potential (a |) { data = (1); } }"}),
        model_reader("fg", ModelFormat::fg,
                     {model_text(named, ModelFormat::fg), model_text(unnamed, ModelFormat::fg),
                      "# sparse\n1\n2\n-4 9\n30 40\n2\n7 1\n1199 2"}),
        {"evidence",
         both_models([](std::string_view bytes, const FactorGraph& model) { parse_evidence(bytes, model); }),
         {"2 0 1 2 2", "1 1 1 2 ", R"({"soil": "dry", "p\u0075mp": [0.8, 0.1], "leaves": null})"}},
        {"query",
         both_models([](std::string_view bytes, const FactorGraph& model) { parse_query(bytes, model); }),
         {"2 0 2\n", "# none\r\n0", "3,1,1,0"}},
        {"cases",
         both_models(read_cases),
         {"Title\nid,soil,leaves,note\n1,dry,,\"a\n\"\"b\"\n2,NA,'wilted,\n", "0;1\n1,0;+2\n;?\n",
          "pump\nworking\n\nbroken\n"}},
        {"regions",
         both_models(
             [](std::string_view bytes, const FactorGraph& model) { io::parse_regions(bytes, model); }),
         {"soil pump # c\n\"leaves\"; soil\n", R"([["soil", "pump"], ["fungus"]])", "[[0, 1]]"}},
        {"dem",
         read_and_rewrite_dem,
         {example("repetition.dem"),
          "detector(1, 2) D5\nlogical_observable L1\nrepeat 2 { repeat[#] 0 {\n}\nerror[a](1) D0 ^ D0 "
          "L0\n}"}},
        {"mtx",
         read_matrix_market,
         {example("hamming.mtx"), example("springs.mtx"),
          "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n-2.5\n3\n",
          "%%MatrixMarket matrix coordinate integer symmetric\n2 2 2\n2 1 3\n2 1 1\n",
          "%%MatrixMarket matrix array real general\n2 1\n1\n2\n"}},
        {"npy",
         read_numbers,
         {npy_of("f8", 2, 3), npy_of("f4", 3, 1), npy_of("f2", 2, 1), npy_of("i2", 1, 2),
          npy_of("b1", 2, 2)}},
        {"csv",
         read_numbers,
         {example("magnitudes.csv"), "Title\n;a;b\nx;1,5;\"2\"\n\ny;+3;4e2 # c\r\n", ",0,1\n0,1,2\n",
          "1  2\n3 4", "0,1\n2.0,1.0\n1.0,3.0\n", "b\n1,5\n-0,25\n"}},
        {"shots",
         read_shots,
         {"\2\20" + example("repetition.dets"),
          "\1\11"
          "010000001\n1,0,0,0,0,0,0,0,1.0\n",
          "\0\11\xFF\1\2\0"s,
          "\3\11"
          "0,8\n\n3\n",
          "\4\11\11\2\6", "\5\1\1\0\0\0\0\0\0\xFF"s, "\x48\10\xFF\1\2\0"s}},
        {"priors",
         read_priors,
         {"0.1, 0.2; 1e-3\n# c\n0 1 .5\n", "0.1\n0.2\n0.3\n", ",p\n0,0.1\n1,0.2\n2,1\n",
          "0\n0,1\n0,25\n1\n"}},
        {"prior-changes", read_prior_changes, {"shot,column,prior\n1,0,0.5\n0,1,1\n", "0 1 2\n0 1 0.1\n"}},
        {"frames",
         read_frames,
         {"00110\n1 0 0 1\n", "1a,b,c,d\n1.5,-inf,0,2\n", "11\n2\n3\n4\n", "0" + npy_of("u1", 2, 4),
          "1" + npy_of("f8", 8, 1), "31e300 -2 0 1e-300\n"}},
        {"alist", read_check_matrix, {written_by([&](Output& out) { write_alist(hamming, out); })}},
        {"qc", read_check_matrix, {"4 2 5\n\n0 1 -1 7\n-1 3 0 0\n\n0 1 1 1\n"}},
        {"code-name",
         read_code_name,
         {"nr:k=40,n=100", "wifi:n=648,rate=1/2", "regular:3,6,n=24,seed=1", "peg:2,4,n=16", "lte:k=40",
          "irregular:lambda=2:0.4+4:0.6,rho=6,n=30", "conv:171,133,k=9", "dvbs2:n=1,rate=1/2"}},
        {"cnf",
         [](std::string_view bytes) { parse_cnf(bytes).normalised(); },
         {"c a\np cnf 3 2\n1 -2\n2 0\n-3 -3 0\n%\n0\n", "1 2 0 0"}},
        {"col",
         [](std::string_view bytes) { parse_col(bytes); },
         {"c a\np edge 4 3\nn 1 5\ne 1 2\ne 2 1\ne 3 2 c\n", "e 1 2"}},
        {"error-rates",
         [](std::string_view bytes) { parse_error_rates(bytes, "<fuzz>"); },
         {R"({"code":"c","k":4,"n":7,"fingerprint":"x","channel":"bsc","decoder":"d","seed":0,"interrupted":false,)"
          R"("points":[{"channel_p":0.1,"frames":9,"frame_errors":1,"bit_errors":2,"invalid":0,"iterations":1.5,)"
          R"("seconds":1}]})",
          "code c\nk 4\nn 7\nfingerprint x\nchannel awgn\ndecoder d\nseed 0\n\n"
          "ebn0_db frames frame_errors bit_errors invalid iterations seconds\n1 9 1 2 0 1.5 1\n"}},
    };
}

}  // namespace cavity
