// The kernels on the models' own shapes and all CPUs, beside oneDNN and the CPU's peak.

#include <benchmark/benchmark.h>

#include <array>
#include <atomic>
#include <oneapi/dnnl/dnnl.hpp>

#include "core/backend/cpu/kernels/attention.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/base/cpu_count.h"
#include "core/base/matrix.h"
#include "tests/benchmarks/peak.h"

namespace plume {
namespace {

void Count(benchmark::State& state, double operations) {
  state.counters["operations"] = {operations, benchmark::Counter::kIsIterationInvariantRate};
}

void Peak(benchmark::State& state) {
  ThreadPool pool(AvailableCpus());
  std::atomic<double> operations = 0;
  while (state.KeepRunning()) {
    operations = 0;
    pool.ParallelFor(64 * pool.size(),
                     [&](size_t /*task*/) { operations += SpinMultiplyAdds(100'000); });
  }
  Count(state, operations);
}

void PlumeLinear(benchmark::State& state, Precision precision) {
  const auto [rows, inputs, outputs] = std::array{state.range(0), state.range(1), state.range(2)};
  ThreadPool pool(AvailableCpus());
  // Exact in float16, as the released weights are.
  const Matrix weights = (Matrix::Random(outputs, inputs) * 512).array().round() / 512;
  const Linear layer(std::array{View(weights)}, std::vector<float>(outputs), pool, precision);
  AlignedBuffer<float> x_buffer;
  AlignedBuffer<float> y_buffer;
  const MatrixView x = x_buffer.ReserveMatrix(rows, inputs);
  const MatrixView y = y_buffer.ReserveMatrix(rows, outputs);
  Eigen::VectorXf::Map(x.data, x.rows * x.stride).setRandom();
  while (state.KeepRunning()) layer.Apply(x, Epilogue::kStore, y, pool);
  Count(state, 2.0 * rows * inputs * outputs);
}

// With its weights packed once. In int8 it is spared quantising and scaling.
void OneDnnLinear(benchmark::State& state, Precision precision) {
  using Type = dnnl::memory::data_type;
  using Layout = dnnl::memory::format_tag;
  const auto [rows, inputs, outputs] = std::array{state.range(0), state.range(1), state.range(2)};
  const bool bytes = precision == Precision::kInt8;
  const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(cpu);
  const dnnl::matmul::primitive_desc plan(
      cpu, {{rows, inputs}, bytes ? Type::u8 : Type::f32, Layout::ab},
      {{inputs, outputs}, bytes ? Type::s8 : Type::f32, Layout::any},
      {{rows, outputs}, bytes ? Type::s32 : Type::f32, Layout::ab});
  const std::unordered_map<int, dnnl::memory> arguments = {
      {DNNL_ARG_SRC, {plan.src_desc(), cpu}},
      {DNNL_ARG_WEIGHTS, {plan.weights_desc(), cpu}},
      {DNNL_ARG_DST, {plan.dst_desc(), cpu}}};
  for (const auto& [role, memory] : arguments) {
    std::fill_n(static_cast<char*>(memory.get_data_handle()), memory.get_desc().get_size(), 0x3C);
  }
  const dnnl::matmul multiply(plan);
  while (state.KeepRunning()) {
    multiply.execute(stream, arguments);
    stream.wait();
  }
  state.SetLabel(plan.impl_info_str());
  Count(state, 2.0 * rows * inputs * outputs);
}

void Attention(benchmark::State& state) {
  constexpr size_t kHeads = 20;
  const size_t tokens = state.range(0);
  const size_t width = state.range(1);
  ThreadPool pool(AvailableCpus());
  const Matrix parts = Matrix::Random(3 * kHeads * tokens, width);
  Matrix out(tokens, kHeads * width);
  const size_t blocks = DivideUp(tokens, kQueryBlock);
  while (state.KeepRunning()) {
    pool.ParallelFor(kHeads * blocks, [&](size_t task) {
      const size_t head = task / blocks;
      const auto part = [&](size_t i) { return View(parts).Rows((3 * head + i) * tokens, tokens); };
      const size_t first = task % blocks * kQueryBlock;
      const size_t count = std::min(kQueryBlock, tokens - first);
      AttendBlock({part(0).Rows(first, count), part(1), part(2)}, first,
                  View(out).Rows(first, count).Columns(head * width, width), nullptr);
    });
  }
  Count(state, 4.0 * kHeads * tokens * tokens * width);
}

// Rows, inputs and outputs of a block's four layers, in the 8M, 35M, 150M and 650M models.
void ModelShapes(benchmark::Benchmark* benchmark) {
  for (const int64_t rows : {300, 1000}) {
    for (const int64_t width : {320, 480, 640, 1280}) {
      for (const auto& [in, out] : {std::pair(1, 3), {1, 1}, {1, 4}, {4, 1}}) {
        benchmark->Args({rows, in * width, out * width});
      }
    }
  }
  benchmark->UseRealTime();
}

BENCHMARK(Peak)->UseRealTime();
BENCHMARK_CAPTURE(PlumeLinear, float32, Precision::kFloat32)->Apply(ModelShapes);
BENCHMARK_CAPTURE(OneDnnLinear, float32, Precision::kFloat32)->Apply(ModelShapes);
BENCHMARK_CAPTURE(PlumeLinear, int8, Precision::kInt8)->Apply(ModelShapes);
BENCHMARK_CAPTURE(OneDnnLinear, int8, Precision::kInt8)->Apply(ModelShapes);
BENCHMARK(Attention)->ArgsProduct({{300, 1000}, {16, 24, 32, 64}})->UseRealTime();

}  // namespace
}  // namespace plume

BENCHMARK_MAIN();
