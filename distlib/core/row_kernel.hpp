// What the generic loops need of a row kernel, read from the types of its function's arguments.
#pragma once

#include "../core/row_launch.hpp"
#include "../core/rows.hpp"

namespace distlib::DISTLIB_TARGET {

// Where the elements in the lanes are. The arrays are the operands, and then the output.
template <int arrays>
struct RowPack {
  int count;
  char* data[arrays];          // the first lane's; null for a scalar
  const i64* offsets[arrays];  // as in Vectors
  Bits positions;
  const Key* key;
  Scratch scratch;
};

// An argument's event rank, or -1 if it is not an array.
template <class T>
constexpr int rank_of = is_same<T, Real> || is_same<T, double>       ? 0
                        : is_same<T, Vector> || is_same<T, Vectors>  ? 1
                        : is_same<T, Matrix> || is_same<T, Matrices> ? 2
                                                                     : -1;
template <class T, class = void>
constexpr u32 family_number_of = 0;
template <class T>
constexpr u32 family_number_of<T, decltype(void(T::family_number))> = T::family_number;

template <auto function, class = decltype(function)>
struct RowKernel;

template <auto function, class Result, class... Arguments>
struct RowKernel<function, Result (*)(Arguments...)> {
  static constexpr bool returns = !is_same<Result, void>;
  static constexpr int arity = ((rank_of<Arguments> >= 0) + ...) - !returns;
  static constexpr u32 family_number = (family_number_of<Arguments> + ...);
  static_assert(0 < arity && arity <= (family_number ? positions_operand : max_operands));
  using Pack = RowPack<arity + 1>;

  // A digit for each operand, and one for the output.
  struct Ranks {
    char digits[arity + 2] = {};
    constexpr Ranks() {
      digits[arity] = '0';
      int j = 0;
      ((rank_of<Arguments> >= 0 ? digits[j++] = char('0' + rank_of<Arguments>) : 0), ...);
    }
  };

  static void run(const RowLaunch& launch, const Pack& pack) {
    constexpr bool one_by_one = ((is_same<Arguments, Vector> || is_same<Arguments, Matrix>) || ...);
    DISTLIB_KEEP_LOOP
    for (int lane = 0; lane < (one_by_one && lane_count > 1 ? pack.count : 1); ++lane) {
      if constexpr (!returns)
        called<0, Arguments...>(launch, pack, lane);
      else if constexpr (one_by_one)
        rows<arity>(launch, pack).first.of_lane(lane).set(0, called<0, Arguments...>(launch, pack, lane));
      else
        rows<arity>(launch, pack).first.set(0, called<0, Arguments...>(launch, pack, lane));
    }
  }

 private:
  template <int j>
  static Matrices rows(const RowLaunch& launch, const Pack& pack) {
    const Event& event = j < arity ? launch.events[j % arity] : launch.out_event;
    Storage storage = j < arity ? launch.operands[j % arity].storage : launch.out.storage;
    return {{pack.data[j], event.lengths[1], event.strides[1], storage, pack.offsets[j], pack.count},
            event.lengths[0],
            event.strides[0]};
  }

  template <int j, class T>
  static T argument(const RowLaunch& launch, const Pack& pack, int lane) {
    if constexpr (is_same<T, Scratch>) {
      return pack.scratch;
    } else if constexpr (family_number_of<T> != 0) {
      return {pack.positions, pack.key};
    } else {
      Matrices all = rows<j>(launch, pack);
      if constexpr (is_same<T, Matrices>)
        return all;
      else if constexpr (is_same<T, Matrix>)
        return {all.first.of_lane(lane), all.size, all.step};
      else if constexpr (is_same<T, Vectors>)
        return all.first;
      else if constexpr (is_same<T, Vector>)
        return all.first.of_lane(lane);
      else if constexpr (is_same<T, double>)
        return pack.data[j] ? all.first.of_lane(lane)[0] : launch.operands[j].scalar;
      else
        return pack.data[j] ? all.first[0] : Real(launch.operands[j].scalar);
    }
  }

  template <int j, class Next, class... Rest, class... Taken>
  static Result called(const RowLaunch& launch, const Pack& pack, int lane, Taken... taken) {
    Next next = argument<j, Next>(launch, pack, lane);
    if constexpr (sizeof...(Rest) == 0)
      return function(taken..., next);
    else
      return called<j + (rank_of<Next> >= 0), Rest...>(launch, pack, lane, taken..., next);
  }
};

}  // namespace distlib::DISTLIB_TARGET
