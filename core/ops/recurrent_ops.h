#pragma once

// These are the recurrent layers, with H units. They follow the conventions of ops.h. An LSTM's
// gates come as four runs of H, in the order i, g, f, o. A step then sets
// c = c * sigmoid(f + 1) + sigmoid(i) * tanh(g) and h = sigmoid(o) * tanh(c).

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace trainmark {

/// projected[N,T,4H], recurrent[4H,H] -> h[N,T,H], c[N,T,H], gates[N,T,4H]?
/// A step's gates are projected + (the h before) times the transposed recurrent; h and c start at
/// zero. `gates` keeps them after their sigmoid or tanh. `reverse` runs from T - 1 down.
struct Lstm {
  static constexpr std::string_view kName = "lstm";
  enum Input : uint8_t { kProjected, kRecurrent };
  enum Output : uint8_t { kH, kC, kGates };
  bool reverse = false;
};

/// dh, h, c, gates, recurrent -> dprojected[N,T,4H], drecurrent[4H,H]
struct LstmGrad {
  static constexpr std::string_view kName = "lstm_grad";
  enum Input : uint8_t { kDh, kH, kC, kGates, kRecurrent };
  enum Output : uint8_t { kDprojected, kDrecurrent };
  bool reverse = false;
};

/// gates[N,4H] before their sigmoid or tanh, c[N,H] -> h, c
/// It has no gradient.
struct LstmCell {
  static constexpr std::string_view kName = "lstm_cell";
  enum Input : uint8_t { kGates, kC };
  enum Output : uint8_t { kNewH, kNewC };
};

/// weight[4H,1,1,D], bias[4H], c[N,H], residual[N,H]?, then up to three parts[N,*] whose widths
/// add up to D -> h, c, (h + residual)?
/// This extended op is an LstmCell whose gates are a dense layer over the concatenated parts. It
/// has no gradient.
struct DenseLstmCell {
  static constexpr std::string_view kName = "dense_lstm_cell";
  enum Input : uint8_t { kWeight, kBias, kC, kResidual, kFirstPart };
  enum Output : uint8_t { kNewH, kNewC, kSum };
  static constexpr size_t kMostParts = 3;
};

/// x[N,R,W,C], input_weight[C,4H], input_bias[4H], recurrent_weight[2H,4H], recurrent_bias[4H]
///   -> y[N,R,W,H], saved[N,R+W-1,R,6H]?
/// This is Pixel-RNN's cell as ai-benchmark wrote it. In step t of R + W - 1, row r reads
/// x[r, t - r] (zero outside the image) and the h of rows r and r + 1 (zero below the last), and
/// takes the sigmoid of all its 4H sums. The R * 4H results, read flat, are cut into quarters
/// i, g, f, o. Then c = f * c + i * g, h = o * tanh(c), and y[r, t - r] = h[r]. `reverse` mirrors
/// the columns of x and y, and zeroes y's last row. What `saved` holds is up to the backend.
struct DiagonalLstm {
  static constexpr std::string_view kName = "diagonal_lstm";
  enum Input : uint8_t { kX, kInputWeight, kInputBias, kRecurrentWeight, kRecurrentBias };
  enum Output : uint8_t { kY, kSaved };
  bool reverse = false;
};

/// dy, x, saved, input_weight, recurrent_weight -> dx, dinput_weight, dbias, drecurrent_weight
struct DiagonalLstmGrad {
  static constexpr std::string_view kName = "diagonal_lstm_grad";
  enum Input : uint8_t { kDy, kX, kSaved, kInputWeight, kRecurrentWeight };
  enum Output : uint8_t { kDx, kDinputWeight, kDbias, kDrecurrentWeight };
  bool reverse = false;
};

}  // namespace trainmark
