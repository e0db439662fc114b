// The part of the AscendC API that this project's kernels use, on the simulated chip.
// Signatures are the vendor's.
#pragma once

#include "simulator/ascendc/data_copy.h"
#include "simulator/ascendc/language.h"
#include "simulator/ascendc/pipe.h"
#include "simulator/ascendc/tensor.h"
#include "simulator/ascendc/vector_compute.h"
#include "simulator/ascendc/vector_moves.h"
