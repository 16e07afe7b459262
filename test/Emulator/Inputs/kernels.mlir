// The kernels of CompiledKernelTest.cpp, which says what each must compute.

gpu.module @m {
  llvm.mlir.global external @shared() {addr_space = 3 : i32, alignment = 16} : !llvm.array<0 x i8>

  llvm.func @scaled_sum(%in: !llvm.ptr<1>, %n: i32, %scale: f64, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c1 = arith.constant 1 : i32
    %c31 = arith.constant 31 : i32
    %c32 = arith.constant 32 : i32
    %all = arith.constant -1 : i32
    %zero = arith.constant 0.0 : f32
    %tid = nvvm.read.ptx.sreg.tid.x : i32
    %threads = nvvm.read.ptx.sreg.ntid.x : i32
    %own = scf.for %i = %tid to %n step %threads iter_args(%sum = %zero) -> f32 : i32 {
      %p = llvm.getelementptr %in[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
      %x = llvm.load %p : !llvm.ptr<1> -> f32 loc("Sum.cpp":12:1)
      %next = arith.addf %sum, %x : f32
      scf.yield %next : f32
    }
    %warp:2 = scf.while (%sum = %own, %step = %c1) : (f32, i32) -> (f32, i32) {
      %other = nvvm.shfl.sync bfly %all, %sum, %step, %c31 : f32 -> f32
      %next = arith.addf %sum, %other : f32
      %twice = arith.addi %step, %step : i32
      %again = arith.cmpi slt, %twice, %c32 : i32
      scf.condition(%again) %next, %twice : f32, i32
    } do {
    ^bb0(%sum: f32, %step: i32):
      scf.yield %sum, %step : f32, i32
    }
    %base = llvm.mlir.addressof @shared : !llvm.ptr<3>
    %w = arith.divsi %tid, %c32 : i32
    %slot = llvm.getelementptr %base[%w] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
    llvm.store %warp#0, %slot : f32, !llvm.ptr<3>
    nvvm.barrier0
    %both = llvm.load %base : !llvm.ptr<3> -> vector<2xf32>
    %total = "llvm.intr.vector.reduce.fadd"(%zero, %both) : (f32, vector<2xf32>) -> f32
    %wide = arith.extf %total : f32 to f64
    %result = llvm.intr.fma(%wide, %scale, %scale) : (f64, f64, f64) -> f64
    %place = llvm.getelementptr %out[%tid] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f64
    llvm.store %result, %place : f64, !llvm.ptr<1>
    llvm.return
  }

  llvm.func @halves(%data: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c0 = arith.constant 0 : i32
    %three = arith.constant 3.0 : bf16
    %factors = arith.constant dense<[2.0, -1.0]> : vector<2xf16>
    %pair = llvm.load %data : !llvm.ptr<1> -> vector<2xf32>
    %h = llvm.fptrunc %pair : vector<2xf32> to vector<2xf16>
    %product = arith.mulf %h, %factors : vector<2xf16>
    %wide = llvm.fpext %product : vector<2xf16> to vector<2xf32>
    llvm.store %wide, %data : vector<2xf32>, !llvm.ptr<1>
    %first = llvm.extractelement %pair[%c0 : i32] : vector<2xf32>
    %b = arith.truncf %first : f32 to bf16
    %less = arith.cmpf olt, %b, %three : bf16
    %least = scf.if %less -> bf16 {
      scf.yield %b : bf16
    } else {
      scf.yield %three : bf16
    }
    %third = llvm.getelementptr %data[4] : (!llvm.ptr<1>) -> !llvm.ptr<1>, bf16
    %back = arith.extf %least : bf16 to f32
    llvm.store %back, %third : f32, !llvm.ptr<1>
    llvm.return
  }

  // A is 16 x 16 and B is 16 x 8, both row-major, one after the other.
  llvm.func @tile_product(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c2 = arith.constant 2 : i32
    %c16 = arith.constant 16 : i32
    %c32 = arith.constant 32 : i32
    %c48 = arith.constant 48 : i32
    %zero = arith.constant 0.0 : f32
    %lane = nvvm.read.ptx.sreg.tid.x : i32
    %base = llvm.mlir.addressof @shared : !llvm.ptr<3>
    scf.for %i = %lane to %c48 step %c32 : i32 {
      %from = llvm.getelementptr %in[%i] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, vector<8xf16>
      %to = llvm.getelementptr %base[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<8xf16>
      nvvm.cp.async.shared.global %to, %from, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    }
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    nvvm.barrier
    %row = arith.remui %lane, %c16 : i32
    %side = arith.divui %lane, %c16 : i32
    %rowA = llvm.getelementptr %base[%row, %side] : (!llvm.ptr<3>, i32, i32) -> !llvm.ptr<3>, !llvm.array<2 x vector<8xf16>>
    %a = nvvm.ldmatrix %rowA {num = 4 : i32, layout = #nvvm.mma_layout<row>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!llvm.ptr<3>) -> !llvm.struct<(i32, i32, i32, i32)>
    %indexB = arith.addi %row, %c32 : i32
    %rowB = llvm.getelementptr %base[%indexB] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<8xf16>
    %b = nvvm.ldmatrix %rowB {num = 2 : i32, layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>} : (!llvm.ptr<3>) -> !llvm.struct<(i32, i32)>
    %a0 = llvm.extractvalue %a[0] : !llvm.struct<(i32, i32, i32, i32)>
    %a1 = llvm.extractvalue %a[1] : !llvm.struct<(i32, i32, i32, i32)>
    %a2 = llvm.extractvalue %a[2] : !llvm.struct<(i32, i32, i32, i32)>
    %a3 = llvm.extractvalue %a[3] : !llvm.struct<(i32, i32, i32, i32)>
    %b0 = llvm.extractvalue %b[0] : !llvm.struct<(i32, i32)>
    %b1 = llvm.extractvalue %b[1] : !llvm.struct<(i32, i32)>
    %ha0 = llvm.bitcast %a0 : i32 to vector<2xf16>
    %ha1 = llvm.bitcast %a1 : i32 to vector<2xf16>
    %ha2 = llvm.bitcast %a2 : i32 to vector<2xf16>
    %ha3 = llvm.bitcast %a3 : i32 to vector<2xf16>
    %hb0 = llvm.bitcast %b0 : i32 to vector<2xf16>
    %hb1 = llvm.bitcast %b1 : i32 to vector<2xf16>
    %d = nvvm.mma.sync A[%ha0, %ha1, %ha2, %ha3] B[%hb0, %hb1] C[%zero, %zero, %zero, %zero]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>}
        : (vector<2xf16>, vector<2xf16>, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %d0 = llvm.extractvalue %d[0] : !llvm.struct<(f32, f32, f32, f32)>
    %d1 = llvm.extractvalue %d[1] : !llvm.struct<(f32, f32, f32, f32)>
    %d2 = llvm.extractvalue %d[2] : !llvm.struct<(f32, f32, f32, f32)>
    %d3 = llvm.extractvalue %d[3] : !llvm.struct<(f32, f32, f32, f32)>
    %first = arith.muli %lane, %c2 : i32
    %p0 = llvm.getelementptr %out[%first] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, f32
    %p1 = llvm.getelementptr %p0[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    %p2 = llvm.getelementptr %p0[64] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    %p3 = llvm.getelementptr %p0[65] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    llvm.store %d0, %p0 : f32, !llvm.ptr<1>
    llvm.store %d1, %p1 : f32, !llvm.ptr<1>
    llvm.store %d2, %p2 : f32, !llvm.ptr<1>
    llvm.store %d3, %p3 : f32, !llvm.ptr<1>
    llvm.return
  }

  // The other formats, with the same registers in every lane.
  llvm.func @constant_products(%x: f32, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %pair = arith.constant 0x40403F80 : i32 // 1 and 3 in bf16
    %brain = nvvm.mma.sync A[%pair, %pair, %pair, %pair] B[%pair, %pair] C[%x, %x, %x, %x]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>,
         multiplicandAPtxType = #nvvm.mma_type<bf16>, multiplicandBPtxType = #nvvm.mma_type<bf16>}
        : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %t = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>}
    %tf32 = nvvm.mma.sync A[%t, %t, %t, %t] B[%t, %t] C[%x, %x, %x, %x]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 8>,
         multiplicandAPtxType = #nvvm.mma_type<tf32>, multiplicandBPtxType = #nvvm.mma_type<tf32>}
        : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %y = arith.extf %x : f32 to f64
    %f64 = nvvm.mma.sync A[%y] B[%y] C[%y, %y]
        {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 8, n = 8, k = 4>}
        : (f64, f64, f64) -> !llvm.struct<(f64, f64)>
    %d0 = llvm.extractvalue %brain[3] : !llvm.struct<(f32, f32, f32, f32)>
    %d1 = llvm.extractvalue %tf32[2] : !llvm.struct<(f32, f32, f32, f32)>
    %d2 = llvm.extractvalue %f64[1] : !llvm.struct<(f64, f64)>
    %w0 = arith.extf %d0 : f32 to f64
    %w1 = arith.extf %d1 : f32 to f64
    %p1 = llvm.getelementptr %out[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f64
    %p2 = llvm.getelementptr %out[2] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f64
    llvm.store %w0, %out : f64, !llvm.ptr<1>
    llvm.store %w1, %p1 : f64, !llvm.ptr<1>
    llvm.store %d2, %p2 : f64, !llvm.ptr<1>
    llvm.return
  }

  // The threads below `n` are in favour.
  llvm.func @votes(%n: i32, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %lanes = arith.constant -1 : i32
    %tid = nvvm.read.ptx.sreg.tid.x : i32
    %yes = arith.cmpi slt, %tid, %n : i32
    %word = arith.extui %yes : i1 to i32
    %some = nvvm.vote.sync any %lanes, %yes -> i1
    %any = arith.extui %some : i1 to i32
    %count = nvvm.barrier #nvvm.reduction<popc> %word -> i32
    %all = nvvm.barrier #nvvm.reduction<and> %word -> i32
    %p1 = llvm.getelementptr %out[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
    %p2 = llvm.getelementptr %out[2] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
    llvm.store %any, %out : i32, !llvm.ptr<1>
    llvm.store %count, %p1 : i32, !llvm.ptr<1>
    llvm.store %all, %p2 : i32, !llvm.ptr<1>
    llvm.return
  }

  // Each block sends its index to the next of its cluster, then reads what the
  // next has received.
  llvm.func @ring(%out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %mbarrier = llvm.mlir.addressof @shared : !llvm.ptr<3>
    %slot = llvm.getelementptr %mbarrier[8] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i8
    nvvm.griddepcontrol wait
    nvvm.mbarrier.init %mbarrier, %c1 : !llvm.ptr<3>, i32
    nvvm.fence.mbarrier.init
    nvvm.cluster.arrive
    nvvm.cluster.wait
    %block = nvvm.read.ptx.sreg.ctaid.x : i32
    %rank = nvvm.read.ptx.sreg.cluster.ctarank : i32
    %size = nvvm.read.ptx.sreg.cluster.nctarank : i32
    %after = arith.addi %rank, %c1 : i32
    %next = arith.remsi %after, %size : i32
    %theirSlot = nvvm.mapa %slot, %next : !llvm.ptr<3> -> !llvm.ptr<7>
    %theirMbarrier = nvvm.mapa %mbarrier, %next : !llvm.ptr<3> -> !llvm.ptr<7>
    %value = arith.sitofp %block : i32 to f32
    kx.store_async %value, %theirSlot, %theirMbarrier : f32
    nvvm.mbarrier.arrive.expect_tx %mbarrier, %c4 : !llvm.ptr<3>, i32
    %arrived = nvvm.mbarrier.try_wait %mbarrier, %c0 : !llvm.ptr<3>, i32 -> i1
    nvvm.cluster.arrive
    nvvm.cluster.wait
    %received = llvm.load %slot : !llvm.ptr<3> -> f32
    %echo = llvm.load %theirSlot : !llvm.ptr<7> -> f32
    %p0 = llvm.getelementptr %out[%block, 0] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !llvm.array<2 x f32>
    %p1 = llvm.getelementptr %p0[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
    llvm.store %received, %p0 : f32, !llvm.ptr<1>
    llvm.store %echo, %p1 : f32, !llvm.ptr<1>
    nvvm.cluster.arrive
    nvvm.cluster.wait
    llvm.return
  }

  llvm.func @grid_barrier(%counter: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c1 = arith.constant 1 : i32
    %blocks = nvvm.read.ptx.sreg.nctaid.x : i32
    nvvm.memory.barrier #nvvm.mem_scope<gpu>
    %old = llvm.atomicrmw add %counter, %c1 syncscope("device") monotonic : !llvm.ptr<1>, i32
    scf.while : () -> () {
      nvvm.nanosleep %c1
      %arrived = llvm.load %counter atomic syncscope("device") acquire {alignment = 4} : !llvm.ptr<1> -> i32
      %again = arith.cmpi slt, %arrived, %blocks : i32
      scf.condition(%again)
    } do {
      scf.yield
    }
    llvm.return
  }

  llvm.func @estimates(%x: f32, %y: f64, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %root = llvm.call_intrinsic "llvm.nvvm.rsqrt.approx.ftz.f"(%x) : (f32) -> f32
    %inverse = llvm.call_intrinsic "llvm.nvvm.rcp.approx.ftz.d"(%y) : (f64) -> f64
    %wide = arith.extf %root : f32 to f64
    %second = llvm.getelementptr %out[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f64
    llvm.store %wide, %out : f64, !llvm.ptr<1>
    llvm.store %inverse, %second : f64, !llvm.ptr<1>
    llvm.return
  }

  llvm.func @divide(%a: i64, %b: i64, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %quotient = arith.divsi %a, %b : i64
    llvm.store %quotient, %out : i64, !llvm.ptr<1>
    llvm.return
  }

  llvm.func @diverge() attributes {nvvm.kernel} {
    %c5 = arith.constant 5 : i32
    %tid = nvvm.read.ptx.sreg.tid.x : i32
    %low = arith.cmpi slt, %tid, %c5 : i32
    scf.if %low {
      nvvm.barrier0 loc("Then.cpp":1:1)
    } else {
      nvvm.barrier0 loc("Else.cpp":2:1)
    }
    llvm.return
  }
}
