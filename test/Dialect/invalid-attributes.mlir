// RUN: kx-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{row lanes must be one of 1, 2, 4, 8, 16, 32, but is 3}}
#schedule = #kx.resident<lanes = 3 x 8, warps = 1 x 1, registers = 8 x 4>

// -----

// expected-error @+1 {{column lanes must be one of 1, 2, 4, 8, 16, 32, but is 64}}
#schedule = #kx.resident<lanes = 4 x 64, warps = 1 x 1, registers = 8 x 4>

// -----

// expected-error @+1 {{row warps must be from 1 to 32, but is 33}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 33 x 1, registers = 8 x 4>

// -----

// expected-error @+1 {{column warps must be from 1 to 32, but is 33}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 1 x 33, registers = 8 x 4>

// -----

// expected-error @+1 {{row registers must be from 1 to 64, but is 65}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 65 x 4>

// -----

// expected-error @+1 {{column registers must be from 1 to 32, but is 33}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 8 x 33>

// -----

// expected-error @+1 {{blocks must be from 1 to 16, but is 17}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 8 x 4, blocks = 17>

// -----

// expected-error @+1 {{lanes must number 32, or fewer in a single warp, but number 64}}
#schedule = #kx.resident<lanes = 8 x 8, warps = 1 x 1, registers = 8 x 4>

// -----

// expected-error @+1 {{lanes must number 32, or fewer in a single warp, but number 16}}
#schedule = #kx.resident<lanes = 2 x 8, warps = 2 x 1, registers = 8 x 4>

// -----

// expected-error @+1 {{warps must split the rows or the columns, not both}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 2 x 2, registers = 8 x 4>

// -----

// expected-error @+1 {{the column registers must be a power of two up to the 4 row lanes, but are 3}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 2 x 1, registers = 8 x 3>

// -----

// expected-error @+1 {{a warp needs as many rows as the 32 columns, but has 16}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 2 x 1, registers = 4 x 4>

// -----

// expected-error @+1 {{columns must be one of 4, 8, 16, 32, but is 5}}
#schedule = #kx.streamed<columns = 5, warps = 4, blocks = 1>

// -----

// expected-error @+1 {{warps must be from 1 to 32, but is 0}}
#schedule = #kx.streamed<columns = 8, warps = 0, blocks = 1>

// -----

// expected-error @+1 {{blocks must be from 1 to 1024, but is 0}}
#schedule = #kx.streamed<columns = 8, warps = 4, blocks = 0>

// -----

// expected-error @+1 {{rows must be one of 32, 64, 96, 128, but is 48}}
#schedule = #kx.fused_update<rows = 48, warps = 1, blocks = 1>

// -----

// expected-error @+1 {{warps must be from 1 to 16, but is 17}}
#schedule = #kx.fused_update<rows = 32, warps = 17, blocks = 1>

// -----

// expected-error @+1 {{blocks must be from 1 to 16, but is 17}}
#schedule = #kx.fused_update<rows = 32, warps = 1, blocks = 17>

// -----

// expected-error @+1 {{tile m must be one of 16, 32, 64, 128, 256, but is 8}}
#schedules = [#kx.gemm<tile = 8 x 64 x 32, warps = 2 x 2, stages = 3>]

// -----

// expected-error @+1 {{tile n must be one of 16, 32, 64, 128, 256, but is 8}}
#schedules = [#kx.gemm<tile = 64 x 8 x 32, warps = 2 x 2, stages = 3>]

// -----

// expected-error @+1 {{tile k must be one of 16, 32, 64, but is 7}}
#schedules = [#kx.gemm<tile = 64 x 64 x 7, warps = 2 x 2, stages = 3>]

// -----

// expected-error @+1 {{warps m must be one of 1, 2, 4, but is 3}}
#schedules = [#kx.gemm<tile = 64 x 64 x 32, warps = 3 x 2, stages = 3>]

// -----

// expected-error @+1 {{warps n must be one of 1, 2, 4, but is 3}}
#schedules = [#kx.gemm<tile = 64 x 64 x 32, warps = 2 x 3, stages = 3>]

// -----

// expected-error @+1 {{stages must be from 2 to 8, but is 9}}
#schedules = [#kx.gemm<tile = 64 x 64 x 32, warps = 2 x 2, stages = 9>]

// -----

// expected-error @+1 {{blocks must be from 0 to 1024, but is 2000}}
#schedules = [#kx.gemm<tile = 64 x 64 x 32, warps = 2 x 2, stages = 3, blocks = 2000>]

// -----

// expected-error @+1 {{each warp needs 16 x 16 of the tile, but has 8 x 32}}
#schedules = [#kx.gemm<tile = 16 x 64 x 32, warps = 2 x 2, stages = 3>]

// -----

// expected-error @+1 {{max_batch must be positive, but is -1}}
#schedule = #kx.qr_schedule<max_batch = -1>

// -----

// expected-error @+1 {{a schedule needs a panel or a tail}}
#schedule = #kx.qr_schedule<max_batch = 1>

// -----

// expected-error @+1 {{outer, update, gram and halves need a panel}}
#schedule = #kx.qr_schedule<outer = 32, tail = #kx.resident<lanes = 4 x 8, warps = 1 x 1, registers = 8 x 4>>

// -----

// expected-error @+1 {{wide needs a tail}}
#schedule = #kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 2, blocks = 8>, outer = 8, wide = true>

// -----

// expected-error @+1 {{panel must be #kx.resident or #kx.streamed, but is unit}}
#schedule = #kx.qr_schedule<panel = unit>

// -----

// expected-error @+1 {{outer must be a positive multiple of the panel's 8 columns, but is 12}}
#schedule = #kx.qr_schedule<outer = 12, panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>>

// -----

// expected-error @+1 {{the updates must all be dmma, or none of them}}
#schedule = #kx.qr_schedule<
  panel = #kx.resident<lanes = 4 x 8, warps = 8 x 1, registers = 8 x 4>, outer = 64,
  update = #kx.fused_update<instruction = dmma, rows = 32, warps = 8>,
  narrow_update = #kx.fused_update<rows = 32, warps = 8>>

// -----

// expected-error @+1 {{dmma takes neither strips nor products}}
#update = #kx.fused_update<instruction = dmma, rows = 32, warps = 8, products = 1>

// -----

// expected-error @+1 {{split_inside takes no cluster}}
#gemm = #kx.warpgroup_gemm<tile = 128 x 128, groups = 2, stages = 2, cluster = 2, split_inside = true>

// -----

// expected-error @+1 {{update needs a resident panel of 4 x 8 lanes and 4 column registers, but has #kx.streamed}}
#schedule = #kx.qr_schedule<outer = 32, panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>, update = #kx.fused_update<rows = 32, warps = 1, blocks = 1>>

// -----

// expected-error @+1 {{columns must be one of 32, 64, but is 16}}
#schedule = #kx.fused_update<columns = 16, rows = 64, warps = 4>

// -----

// expected-error @+1 {{products must be one of 1, 3, but is 2}}
#schedule = #kx.fused_update<rows = 64, warps = 4, products = 2>

// -----

// expected-error @+1 {{strips need wgmma}}
#schedule = #kx.fused_update<rows = 64, warps = 4, strips = 2>

// -----

// expected-error @+1 {{a cluster's warps must be one of 4, 8, but is 1}}
#schedule = #kx.fused_update<rows = 64, warps = 1, blocks = 2>

// -----

// expected-error @+1 {{rows must be one of 64, 128, 192, 256, but is 96}}
#schedule = #kx.fused_update<columns = 64, rows = 96, warps = 4>

// -----

// expected-error @+1 {{warps must be one of 4, 8, but is 6}}
#schedule = #kx.fused_update<columns = 64, rows = 64, warps = 6>

// -----

// expected-error @+1 {{strips must be from 1 to 1024, but is 0}}
#schedule = #kx.fused_update<columns = 64, rows = 64, warps = 4, strips = 0>

// -----

// expected-error @+1 {{gram needs 32 columns and 8 warps along the rows, but has 32 and 4}}
#schedule = #kx.resident<lanes = 4 x 8, warps = 4 x 1, registers = 8 x 4, gram = true>

// -----

// expected-error @+1 {{gram needs 32 columns and 8 warps along the rows, but has 16 and 8}}
#schedule = #kx.streamed<columns = 16, warps = 8, blocks = 1, gram = true>

// -----

// expected-error @+1 {{far_columns must be positive, and needs an update}}
#schedule = #kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>, outer = 8, far_columns = 64>

// -----

// expected-error @+1 {{halves and far_entries need far_columns}}
#schedule = #kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>, outer = 8, halves = #kx.halves<blocks = 4>>

// -----

// expected-error @+1 {{two_streams needs an update, and no look_ahead, gram or far_columns}}
#schedule = #kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>, outer = 8, two_streams = true>

// -----

#panel = #kx.resident<lanes = 4 x 8, warps = 4 x 1, registers = 16 x 4>
// expected-error @+1 {{rest needs a panel, and an update of its own}}
#schedule = #kx.qr_schedule<panel = #panel, outer = 32, rest = #kx.qr_schedule<panel = #panel, outer = 32>>

// -----

#panel = #kx.resident<lanes = 4 x 8, warps = 4 x 1, registers = 16 x 4>
#rest = #kx.qr_schedule<panel = #panel, outer = 32, update = #kx.fused_update<rows = 64, warps = 4>, max_batch = 2>
// expected-error @+1 {{rest takes no max_batch, two_streams, gram, budget, q_update or q_outer}}
#schedule = #kx.qr_schedule<panel = #panel, outer = 32, rest = #rest>

// -----

// expected-error @+1 {{panels needs gram}}
#schedule = #kx.streamed<columns = 32, warps = 8, blocks = 1, panels = 2>

// -----

// expected-error @+1 {{look_ahead needs an update or a gram}}
#schedule = #kx.qr_schedule<panel = #kx.streamed<columns = 8, warps = 4, blocks = 1>, outer = 8, look_ahead = true>

// -----

// expected-error @+1 {{tile m}}
#bad = #kx.warpgroup_gemm<tile = 32 x 64, groups = 1, stages = 2>

// -----

// expected-error @+1 {{tile n}}
#bad = #kx.warpgroup_gemm<tile = 64 x 96, groups = 1, stages = 2>

// -----

// expected-error @+1 {{groups}}
#bad = #kx.warpgroup_gemm<tile = 64 x 64, groups = 3, stages = 2>

// -----

// expected-error @+1 {{stages}}
#bad = #kx.warpgroup_gemm<tile = 64 x 64, groups = 1, stages = 1>

// -----

// expected-error @+1 {{blocks must be whole clusters, but is 3}}
#bad = #kx.warpgroup_gemm<tile = 64 x 128, groups = 1, stages = 2, cluster = 2, blocks = 3>

// -----

// expected-error @+1 {{alternate needs 2 groups}}
#bad = #kx.warpgroup_gemm<tile = 64 x 64, groups = 1, stages = 2, alternate = true>

// -----

// expected-error @+1 {{each group needs 64 rows of the tile, but has 32}}
#bad = #kx.warpgroup_gemm<tile = 64 x 64, groups = 2, stages = 2>

// -----

// expected-error @+1 {{fetches a multiple of 64 columns, but has 96}}
#bad = #kx.warpgroup_gemm<tile = 64 x 192, groups = 1, stages = 2, cluster = 2>

// -----

// expected-error @+1 {{bytes must be 128 hexadecimal digits, but is '12'}}
#bad = #kx.algorithm<platform = "a card", bytes = "12">

// -----

// expected-error @+1 {{a crew takes either shared or blocks}}
#bad = #kx.crew<warps = 4, shared = 1024, blocks = 8>

// -----

// expected-error @+1 {{warps must be from 1 to 16, but is 32}}
#bad = #kx.crew<warps = 32, blocks = 8>

// -----

// expected-error @+1 {{bytes must be from 0}}
#bad = #kx.budget<bytes = -1>

// -----

// expected-error @+1 {{columns must be one of 2, 4, 8, but is 3}}
#bad = #kx.thread_gemm<columns = 3, depth = 8>

// -----

// expected-error @+1 {{columns must be one of 8, 16, 32, 48, 64, 80, 96, 112, 128, but is 40}}
#bad = #kx.wide_gram<columns = 40, blocks = 4>

// -----

// expected-error @+1 {{without steps, it takes either blocks or a cluster}}
#a = #kx.shared_columns<warps = 8, shared = 4096, blocks = 4, cluster = 2>

// -----

// expected-error @+1 {{warps}}
#a = #kx.shared_columns<warps = 16, shared = 4096, registers = 128>
