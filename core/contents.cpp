#include "core/contents.h"

#include <cmath>
#include <cstring>

#include "core/half.h"

namespace trainmark {
namespace {

uint64_t splitmix64(uint64_t z) {
  z += 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
  return z ^ (z >> 31U);
}

void store(float number, DataType element, int64_t index, void* destination) {
  switch (element) {
    case DataType::kFloat32:
      static_cast<float*>(destination)[index] = number;
      return;
    case DataType::kInt32:
      static_cast<int32_t*>(destination)[index] = static_cast<int32_t>(std::floor(number));
      return;
    case DataType::kBfloat16:
    case DataType::kFloat16:
      static_cast<uint16_t*>(destination)[index] = to_half(number, element);
      return;
    case DataType::kFloat64:
    case DataType::kUint8:
      break;
  }
  throw std::logic_error("a tensor of " + to_string(element) + " can only start as zeros");
}

void write(const Zeros&, const TensorType& type, void* destination) {
  std::memset(destination, 0, type.bytes());
}

void write(const Uniform& u, const TensorType& type, void* destination) {
  const bool plain = u.extents.empty();
  const int64_t run = plain ? type.elements() : u.extents.back();
  const int64_t step = plain ? 1 : u.strides.back();
  const int64_t runs = type.elements() / run;
  for (int64_t r = 0; r < runs; ++r) {
    int64_t first = u.first;
    int64_t rest = r;
    for (size_t axis = u.extents.size(); axis > 1; --axis) {
      first += rest % u.extents[axis - 2] * u.strides[axis - 2];
      rest /= u.extents[axis - 2];
    }
    for (int64_t i = 0; i < run; ++i) {
      store(uniform(u.stream, first + i * step, u.low, u.high), type.element, r * run + i,
            destination);
    }
  }
}

void write(const OneHot& hot, const TensorType& type, void* destination) {
  write(Zeros{}, type, destination);
  const int64_t classes = type.shape.back();
  for (int64_t row = 0; row < type.elements() / classes; ++row) {
    const float column = uniform(hot.stream, hot.first + row, 0, static_cast<double>(classes));
    store(1, type.element, row * classes + static_cast<int64_t>(column), destination);
  }
}

void write(const Repeated& repeated, const TensorType& type, void* destination) {
  const int64_t count = type.elements();
  for (int64_t i = 0; i < count; ++i) {
    store(repeated.numbers[i % std::ssize(repeated.numbers)], type.element, i, destination);
  }
}

void write(const RotaryAngles& angles, const TensorType& type, void* destination) {
  const int64_t width = type.shape.back(), pairs = width / 2;
  for (int64_t i = 0; i < pairs; ++i) {
    const double frequency =
        std::pow(angles.base, -static_cast<double>(i) / static_cast<double>(pairs));
    for (int64_t t = 0; t < type.shape[0]; ++t) {
      const double angle = static_cast<double>(t) * frequency;
      store(static_cast<float>(std::cos(angle)), type.element, t * width + i, destination);
      store(static_cast<float>(std::sin(angle)), type.element, t * width + pairs + i, destination);
    }
  }
}

}  // namespace

float uniform(uint64_t stream, uint64_t index, double low, double high) {
  const auto top_bits = static_cast<int32_t>(splitmix64((stream << 32U) + index) >> 40U);
  return static_cast<float>(low + (high - low) * (top_bits / 0x1p24));
}

Contents from_sample(Contents contents, const TensorType& type, int64_t first) {
  const int64_t sample = type.elements() / type.shape.front();
  if (auto* u = std::get_if<Uniform>(&contents)) {
    u->first += first * (u->strides.empty() ? sample : u->strides.front());
  } else if (auto* hot = std::get_if<OneHot>(&contents)) {
    hot->first += first * sample / type.shape.back();
  }
  return contents;
}

void generate(const Contents& contents, const TensorType& type, void* destination) {
  std::visit([&](const auto& known) { write(known, type, destination); }, contents);
}

}  // namespace trainmark
