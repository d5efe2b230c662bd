// Matrix products at the sizes of a fleet's networks. A general library spends a third as long
// again rearranging both factors for every call. Here the left one is read where it lies, and the
// right one is laid out once for any number of products.
#pragma once

#include <cstdint>
#include <memory>

#include "learners/neural/kernels.h"

namespace shoal::neural {

// A matrix, its transpose, or with a `row_step` of 0 one row repeated.
struct Strided {
  const float* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_step = 0;
  int64_t column_step = 1;
};

inline Strided Plain(Matrix m) { return {m.data, m.rows, m.columns, m.columns, 1}; }
inline Strided Transposed(Matrix m) { return {m.data, m.columns, m.rows, 1, m.columns}; }

class RightFactor {
 public:
  explicit RightFactor(Strided right);
  ~RightFactor();

  // out = start + left × this, and then max(out, 0) if `relu`. `start` may be `out` itself, or have
  // no data; its `column_step` is 1. A row's result does not depend on the other rows.
  void Multiply(Strided left, Strided start, Matrix out, bool relu = false) const;

  struct PanelRow;

 private:
  int64_t rows_;
  int64_t columns_;
  std::unique_ptr<PanelRow[]> panels_;  // [panel][row]. The last is padded with zeros.
};

}  // namespace shoal::neural
