// Measures the frame error rate of an LTE turbo code at two levels of Gaussian noise.

#include <cstdio>
#include <memory>

#include "cavity/codes/batch.h"
#include "cavity/codes/trellis/turbo.h"
#include "cavity/simulate/code_experiment.h"
#include "cavity/simulate/simulation.h"

int main() {
    const auto code = std::make_shared<cavity::TurboCode>(/*k=*/256);
    const auto decoder = std::make_shared<cavity::CodeDecoder>(code);
    const auto experiment =
        std::make_shared<cavity::CodeExperiment>("lte:k=256", decoder, cavity::LinkOptions{}, /*seed=*/0);
    cavity::StoppingRule rule;
    rule.frames = 200;
    cavity::Simulation simulation(experiment, /*levels=*/{0.0, 1.0}, rule);  // Eb/N0 in dB.
    simulation.run();
    const cavity::ErrorRates rates = simulation.rates();
    for (const cavity::ErrorRatePoint& point : rates.points) {
        const double fer = static_cast<double>(point.counts.frame_errors) / point.counts.frames;
        std::printf("%.1f dB: frame error rate %.3f\n", point.level, fer);
    }

    return rates.points[1].counts.frame_errors < rates.points[0].counts.frame_errors ? 0 : 1;
}
