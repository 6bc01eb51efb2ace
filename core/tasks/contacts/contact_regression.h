// Fits a contact head: a logistic regression whose L1 penalty leaves most attention heads out.
#pragma once

#include <span>
#include <vector>

#include "core/base/matrix.h"
#include "core/base/still_waiting.h"
#include "core/base/thread_pool.h"
#include "core/model/contact_head.h"

namespace plume {

// Some pairs of one protein.
struct ContactExamples {
  Matrix features;          // [channels, pairs]
  Eigen::ArrayXf touching;  // 1 or 0 for each pair.
  Eigen::ArrayXf weights;   // How many pairs each stands for.
};

// Of the summed cross-entropy, without the penalty: one value for each channel, then the bias's.
Eigen::VectorXd ContactGradient(std::span<const ContactExamples> examples, const ContactHead& head,
                                ThreadPool& pool);

// Minimises that sum plus `l1` times the sum of |weight|, by proximal Newton steps. There must be
// pairs of both kinds. The result does not depend on the number of threads. It is
// unfinished if `still_waiting` fails.
ContactHead FitContactHead(std::span<const ContactExamples> examples, double l1, ThreadPool& pool,
                           StillWaiting still_waiting = AlwaysWaiting);

}  // namespace plume
