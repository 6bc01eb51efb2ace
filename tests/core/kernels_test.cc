// Each kernel against Eigen in float64, at sizes that leave every kind of remainder.

#include <cmath>
#include <numbers>
#include <random>

#include "core/backend/cpu/kernels/attention.h"
#include "core/backend/cpu/kernels/layer_norm.h"
#include "core/backend/cpu/kernels/linear.h"
#include "core/backend/cpu/kernels/matmul_int8.h"
#include "core/backend/cpu/kernels/outliers.h"
#include "core/backend/cpu/kernels/rotary.h"
#include "core/backend/cpu/kernels/swiglu.h"
#include "core/base/matrix.h"
#include "tests/support/each_instruction_set.h"

namespace plume {
namespace {

using Exact = Eigen::MatrixXd;

// Float32 rounds by 6e-8 per step. Sums of up to 320 terms stay within some twenty times that.
constexpr double kRounding = 1.5e-6;

// A step is a 255th of some six deviations for x, and a 127th of five for a weight.
constexpr double kInt8Rounding = 0.02;

double Gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

double Error(const Matrix& actual, const Exact& expected) {
  return (actual.cast<double>() - expected).norm() / expected.norm();
}

class Kernels : public EachInstructionSet {
 protected:
  Matrix Random(size_t rows, size_t columns) {
    std::normal_distribution<float> normal;
    return Matrix::NullaryExpr(rows, columns, [&] { return normal(random_); });
  }

  std::vector<float> RandomVector(size_t size) {
    const Matrix values = Random(1, size);
    return {values.data(), values.data() + size};
  }

  Linear Pack(const Matrix& weight, const std::vector<float>& bias) {
    return {std::array{View(weight)}, bias, pool_};
  }

  std::mt19937 random_{7};
  ThreadPool pool_{3};
};

TEST_P(Kernels, LinearMatchesTheReferenceAndStaysInsideItsOutput) {
  constexpr size_t kShapes[][3] = {{1, 1, 1},    {2, 7, 33},    {3, 320, 16},   {5, 321, 31},
                                   {8, 48, 161}, {13, 1283, 9}, {205, 40, 330}, {611, 24, 17}};
  for (const auto& [rows, inputs, outputs] : kShapes) {
    for (const bool halves : {false, true}) {
      Matrix weight = Random(outputs, inputs) / std::sqrt(static_cast<float>(inputs));
      if (halves) weight = weight.cast<Eigen::half>().cast<float>().eval();
      const std::vector<float> bias = RandomVector(outputs);
      const Linear layer = Pack(weight, bias);
      EXPECT_EQ(layer.is_float16(), halves);

      const Matrix x = Random(rows, inputs + 3);
      const Exact y =
          (x.leftCols(inputs).cast<double>() * weight.cast<double>().transpose()).rowwise() +
          Eigen::RowVectorXf::Map(bias.data(), outputs).cast<double>();
      const Matrix before = Random(rows, outputs + 5);
      const std::pair<Epilogue, Exact> cases[] = {
          {Epilogue::kStore, y},
          {Epilogue::kGelu, y.unaryExpr(&Gelu)},
          {Epilogue::kAdd, y + before.leftCols(outputs).cast<double>()}};
      for (const auto& [epilogue, expected] : cases) {
        Matrix out = before;
        layer.Apply(View(x).Columns(0, inputs), epilogue, View(out).Columns(0, outputs), pool_);
        EXPECT_LT(Error(out.leftCols(outputs), expected), kRounding) << rows << "x" << inputs;
        EXPECT_TRUE(out.rightCols(5) == before.rightCols(5));
      }
    }
  }
}

TEST_P(Kernels, LinearGivesARowTheSameBitsInAnyCompany) {
  const Linear layer = Pack(Random(70, 700), RandomVector(70));
  const Matrix x = Random(215, 700);
  Matrix together(215, 70);
  layer.Apply(View(x), Epilogue::kGelu, View(together), pool_);
  ThreadPool one_thread(1);
  Matrix alone(215, 70);
  for (size_t row = 0; row < 215; ++row) {
    layer.Apply(View(x).Rows(row, 1), Epilogue::kGelu, View(alone).Rows(row, 1), one_thread);
  }
  EXPECT_TRUE(alone == together);
}

TEST_P(Kernels, Int8StaysWithinItsRoundingAndGivesARowTheSameBitsAlone) {
  constexpr size_t kShapes[][3] = {
      {1, 2, 9}, {2, 7, 33}, {8, 48, 161}, {13, 1283, 9}, {205, 41, 330}};
  for (const auto& [rows, inputs, outputs] : kShapes) {
    const Matrix weight = Random(outputs, inputs) / std::sqrt(static_cast<float>(inputs));
    const std::vector<float> bias = RandomVector(outputs);
    const LayerNorm norm = {std::vector<float>(inputs, 1), std::vector<float>(inputs, 0.1F), 1e-5F};
    const Linear layer(std::array{View(weight)}, bias, pool_, Precision::kInt8);
    const Matrix x = Random(rows, inputs);
    for (const Epilogue epilogue : {Epilogue::kStore, Epilogue::kGelu, Epilogue::kAdd}) {
      const Matrix before = Random(rows, outputs + 5) / 10;
      Matrix exact = before, out = before, alone = before;
      Pack(weight, bias).Apply(norm, View(x), epilogue, View(exact).Columns(0, outputs), pool_);
      layer.Apply(norm, View(x), epilogue, View(out).Columns(0, outputs), pool_);
      layer.Apply(norm, View(x).Rows(rows - 1, 1), epilogue,
                  View(alone).Rows(rows - 1, 1).Columns(0, outputs), pool_);
      EXPECT_LT(Error(out, exact.cast<double>()), kInt8Rounding) << rows << "x" << inputs;
      EXPECT_TRUE(out.rightCols(5) == before.rightCols(5) &&
                  out.row(rows - 1) == alone.row(rows - 1));
    }
  }
}

TEST_P(Kernels, Int8KeepsItsRoundingBesideHugeChannels) {
  Matrix weight = Random(50, 480);
  Matrix x = Random(20, 480);
  // One that the layer all but ignores, one that it does ignore, and one that matters.
  x.col(3).array() += 100;
  weight.col(3) /= 100;
  x.col(200).array() += 100;
  weight.col(200).setZero();
  x.col(477) *= 20;
  Matrix out(20, 50);
  Linear(std::array{View(std::as_const(weight))}, std::vector<float>(50), pool_, Precision::kInt8)
      .Apply(View(x), Epilogue::kStore, View(out), pool_);
  EXPECT_LT(Error(out, x.cast<double>() * weight.cast<double>().transpose()), kInt8Rounding);
}

TEST_P(Kernels, MixingChannelsSharesOutEachAndKeepsProducts) {
  for (const size_t inputs : {1, 31, 32, 33, 320, 480}) {
    const Matrix identity = Matrix::Identity(inputs, inputs);
    Matrix mixed = Matrix::Constant(inputs, RoundUp(inputs, kMixed), NAN);
    for (size_t i = 0; i < inputs; ++i) {
      MixChannels(&identity(i, 0), std::vector<float>(inputs, 1), &mixed(i, 0));
    }
    EXPECT_EQ(mixed.cwiseAbs().maxCoeff(), 1) << inputs;
    EXPECT_TRUE(mixed * mixed.transpose() == identity * kMixed) << inputs;
  }
}

// Every activation but one is the highest byte, beside weights that are all as large as they can
// be. A whole layer would mix that pattern away.
TEST_P(Kernels, Int8DoesNotSaturate) {
  constexpr size_t kInputs = 5120;
  Matrix weight = Matrix::Ones(3, kInputs);
  weight.row(1) *= -1;
  weight.row(2)(Eigen::seqN(0, kInputs / 2, 2)).array() = 0;
  AlignedBuffer<int8_t> bytes;
  std::fill_n(bytes.Reserve(kWeightGroup * kInputs), kWeightGroup * kInputs, 0);
  std::array<float, kWeightGroup> scales = {}, sums = {}, bias = {};
  for (size_t i = 0; i < 3; ++i) {
    const RowScale row = QuantiseWeights(&weight(i, 0), kInputs, bytes.data() + i * kQuad);
    scales[i] = row.scale;
    sums[i] = row.offset;
  }
  Matrix x = Matrix::Ones(1, kInputs);
  x(0, 0) = 0;
  std::array<uint8_t, kInputs> steps = {};
  RowScale scale = QuantiseRow(x.data(), kInputs, steps.data());
  const QuantisedRows quantised = {{steps.data(), 1, kInputs}, &scale};
  Matrix out(1, 3);
  MultiplyBlock(quantised, {bytes.data(), scales.data(), sums.data(), bias.data()},
                Epilogue::kStore, View(out));
  EXPECT_LT(Error(out, Eigen::RowVector3d(5119, -5119, 2560)), 1.0 / 126);
}

TEST_P(Kernels, Int8TakesZeroWeightsAndDoesNotHideNan) {
  const Matrix weight = Matrix::Zero(3, 100);
  Matrix x = Matrix::Ones(2, 100);
  x(1, 77) = NAN;
  Matrix out(2, 3);
  Linear(std::array{View(weight)}, std::vector<float>(3, 7), pool_, Precision::kInt8)
      .Apply(View(x), Epilogue::kStore, View(out), pool_);
  EXPECT_TRUE((out.row(0).array() == 7).all());
  EXPECT_TRUE(out.row(1).array().isNaN().all());
}

TEST_P(Kernels, TheGateIsSiluTimesTheValue) {
  Matrix x = 30 * Random(9, 42);
  const Exact gate = x.leftCols(21).cast<double>();
  const Exact expected =
      gate.array() / (1 + (-gate.array()).exp()) * x.rightCols(21).cast<double>().array();
  EXPECT_LT(Error(CopyOf(ApplySwiGlu(View(x), pool_)), expected), kRounding);
}

TEST_P(Kernels, WeightsAreHalvedOnlyIfEveryOneSurvives) {
  const std::pair<float, bool> cases[] = {
      {65504, true},     {0x1p-24F, true},      {0x1.8p-15F, true}, {65536, false},
      {0x1p-25F, false}, {1 + 0x1p-11F, false}, {INFINITY, false},  {NAN, false}};
  for (const auto& [value, exact] : cases) {
    Matrix weight = Matrix::Zero(40, 9);
    weight(39, 8) = value;
    const Linear layer = Pack(weight, std::vector<float>(40));
    EXPECT_EQ(layer.is_float16(), exact) << value;
    const Matrix x = Matrix::Ones(1, 9);
    Matrix out(1, 40);
    layer.Apply(View(x), Epilogue::kStore, View(out), pool_);
    EXPECT_THAT(out(0, 39), testing::NanSensitiveFloatEq(value));
  }
}

TEST_P(Kernels, GeluIsTheErfFormEverywhere) {
  Matrix x = Eigen::VectorXf::LinSpaced(24001, -12, 12);
  x(0, 0) = NAN;
  x(1, 0) = -1e30F;
  x(2, 0) = 1e30F;
  Matrix y(x.rows(), 1);
  Pack(Matrix::Ones(1, 1), {0}).Apply(View(x), Epilogue::kGelu, View(y), pool_);
  EXPECT_TRUE(std::isnan(y(0, 0)));
  for (Eigen::Index i = 1; i < x.rows(); ++i) {
    // The tanh form is off by up to 5e-4.
    ASSERT_NEAR(y(i, 0), Gelu(x(i, 0)), 2e-7 * std::max(1.0F, x(i, 0))) << x(i, 0);
  }
}

TEST_P(Kernels, LayerNormMatchesTheReference) {
  for (const size_t width : {2, 7, 48, 333}) {
    const LayerNorm norm = {RandomVector(width), RandomVector(width), 0.01F};
    Matrix x = Random(70, width).array() + 3;
    Exact expected = x.cast<double>();
    for (auto row : expected.rowwise()) {
      row.array() -= row.mean();
      row /= std::sqrt(row.squaredNorm() / width + norm.epsilon);
      for (size_t i = 0; i < width; ++i) row[i] = row[i] * norm.gamma[i] + norm.beta[i];
    }
    norm.Apply(View(x), View(x), pool_);
    EXPECT_LT(Error(x, expected), kRounding) << width;
  }
}

TEST_P(Kernels, LayerNormDoesNotHideAnOverflow) {
  Matrix x = Random(1, 20) * 1e25F;
  LayerNorm{RandomVector(20), RandomVector(20), 1e-5F}.Apply(View(x), View(x), pool_);
  EXPECT_TRUE(x.array().isNaN().all());
}

TEST_P(Kernels, RotaryTurnsEachChannelWithItsPartnerInTheOtherHalf) {
  for (const size_t half : {1, 8, 12, 32}) {
    const std::vector<float> frequencies = RandomVector(half);
    Rotary rotary(frequencies);
    rotary.Reserve(5);
    rotary.Reserve(1030);
    const Matrix x = Random(1030, 2 * half);
    Exact expected(1030, 2 * half);
    for (size_t p = 0; p < 1030; ++p) {
      for (size_t i = 0; i < half; ++i) {
        const auto turned = std::complex<double>(x(p, i), x(p, half + i)) *
                            std::polar<double>(1, static_cast<float>(p) * frequencies[i]);
        expected(p, i) = turned.real();
        expected(p, half + i) = turned.imag();
      }
    }
    Matrix out(1030, 2 * half);
    rotary.Apply(View(x).Rows(0, 30), 0, View(out));
    rotary.Apply(View(x).Rows(30, 1000), 30, View(out).Rows(30, 1000));
    EXPECT_LT(Error(out, expected), kRounding) << half;
  }
}

Exact AttentionMap(const Matrix& queries, const Matrix& keys) {
  Exact map = queries.cast<double>() * keys.cast<double>().transpose() / std::sqrt(keys.cols());
  for (auto row : map.rowwise()) {
    row = (row.array() - row.maxCoeff()).exp();
    row /= row.sum();
  }
  return map;
}

Matrix Attend(const Matrix& queries, const Matrix& keys, const Matrix& values) {
  Matrix out(queries.rows(), queries.cols());
  for (size_t first = 0; first < queries.rows(); first += kQueryBlock) {
    const size_t count = std::min(kQueryBlock, queries.rows() - first);
    AttendBlock({View(queries).Rows(first, count), View(keys), View(values)}, first,
                View(out).Rows(first, count), nullptr);
  }
  return out;
}

TEST_P(Kernels, AttentionMatchesTheReference) {
  for (const size_t width : {2, 16, 24, 32, 64}) {
    for (const size_t tokens : {3, 17, 64, 65, 203}) {
      const Matrix q = Random(tokens, width);
      const Matrix k = Random(tokens, width);
      const Matrix v = Random(tokens, width);
      EXPECT_LT(Error(Attend(q, k, v), AttentionMap(q, k) * v.cast<double>()), kRounding)
          << width << " " << tokens;
    }
  }
}

TEST_P(Kernels, AttentionSurvivesHugeScoresAndReportsInfiniteOnes) {
  const Matrix keys = Matrix::Identity(16, 16) * 1e4F;
  const Matrix values = Random(16, 16);
  EXPECT_TRUE(Attend(keys, keys, values) == values);
  EXPECT_TRUE(Attend(keys * 1e20F, keys * 1e20F, values).array().isNaN().all());
}

TEST_P(Kernels, AttentionSumsItsMapOverResiduesOnly) {
  constexpr size_t kTokens = 75;
  const Matrix q = Random(kTokens, 24);
  const Matrix k = Random(kTokens, 24);
  const Matrix v = Random(kTokens, 24);
  Exact map = Exact::Zero(2 * kQueryBlock, kTokens);
  map.block(1, 1, kTokens - 2, kTokens - 2) =
      AttentionMap(q, k).block(1, 1, kTokens - 2, kTokens - 2);

  Matrix out(kTokens, 24);
  for (size_t block = 0; block < 2; ++block) {
    Matrix weighted = Matrix::Constant(kTokens, kQueryBlock, 0.01F);
    Matrix per_key = Matrix::Zero(1, kTokens);
    Matrix per_query = Matrix::Zero(kQueryBlock, 1);
    const MapSums sums = {-2, weighted.data(), per_key.data(), per_query.data()};
    const size_t first = block * kQueryBlock;
    const size_t count = std::min(kQueryBlock, kTokens - first);
    AttendBlock({View(q).Rows(first, count), View(k), View(v)}, first, View(out).Rows(first, count),
                &sums);
    const Exact part = map.middleRows(block * kQueryBlock, kQueryBlock);
    EXPECT_LT(Error(weighted, 0.01 - 2 * part.transpose().array()), kRounding);
    EXPECT_LT(Error(per_key, part.colwise().sum()), kRounding);
    EXPECT_LT(Error(per_query, part.rowwise().sum()), kRounding);
  }
  EXPECT_TRUE(out == Attend(q, k, v));
}

PLUME_ON_EACH_INSTRUCTION_SET(Kernels);

TEST(InstructionSets, AnUnknownOneIsRefusedWithTheChoices) {
  EXPECT_THAT(UseInstructionSet("MMX"), FailsWith(AvailableInstructionSets().front()));
}

}  // namespace
}  // namespace plume
