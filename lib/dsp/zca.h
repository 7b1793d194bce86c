#pragma once

#include <functional>

#include "dsp/neighbours.h"

namespace dspk {

/// For each channel, the channels that share a neighbourhood with it: the covariances that zca() asks for.
Neighbours covariance_pairs(const Neighbours& neighbours);

/// Each channel's row of the inverse square root of its neighbourhood's `covariance`. A direction without
/// variance, as a flat or repeated channel or a common reference leaves, gets no weight. Where `mean` is not
/// empty, the second moments about zero are whitened instead.
Weights zca(const Neighbours& neighbours, const std::function<double(int, int)>& covariance,
            const std::vector<double>& mean);

}  // namespace dspk
