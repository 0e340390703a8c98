/* The compiled expressions' copy on a GPU. */
#ifndef GILLNET_ENGINE_CUDA_EXPRESSION_TABLES_H
#define GILLNET_ENGINE_CUDA_EXPRESSION_TABLES_H

#include "lib/engine/cuda/buffer.h"
#include "lib/engine/cuda/expression_arguments.h"
#include "lib/regex/regexes.h"

/* Copies them into `memory`, and waits. The context must be pushed. */
gillnet_status gn_upload_expressions(gillnet_gpu *gpu, CUstream stream,
                                     const struct gn_regexes *regexes,
                                     struct gn_cuda_buffer *memory,
                                     struct gn_expression_tables *out, gillnet_error *error);

#endif
