// The folder phy/, which Phy and SpikeInterface open.
#pragma once

#include "base/warnings.h"
#include "results/clusters.h"

namespace dspk {

void claim_phy(ResultFolder& folder);
void write_phy(ResultFolder& folder, const Json& run, const SpikeClusters& clusters, Warnings& warnings);

/// Fails if someone has worked on the phy/ in `folder`, which a new result would replace or no longer match.
void check_not_curated(const std::filesystem::path& folder);

}  // namespace dspk
