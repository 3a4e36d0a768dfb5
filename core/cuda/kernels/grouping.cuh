/* Writes by index without atomics: each place gathers what is sent to it, in a fixed order. */
#pragma once
#include "cuda/sort.cuh"

/* Item i sends term(i, 0), ..., term(i, run - 1) to place_of(i), or nowhere if that is negative.
 * Calls finish(place, j, total) for each of the run's elements in each place, where `total` merges
 * 0 with what was sent there. */
template <class T, class Merge, class Place, class Term, class Finish>
bool gather_sent(const hm_call *call, int64_t items, int64_t places, int64_t run, Place place_of,
                 Term term, Finish finish) {
  /* While that is cheaper than a sort, a warp looks through all the items for its element. */
  const double most_looks = 1 << 24;
  bool looks = (double)places * (double)run * (double)(items + WARP) <= most_looks;
  sorted order = {};
  if (!looks)
    order = sort_by(call, items, places, [=] __device__(int64_t i) {
      int64_t place = place_of(i);
      return (uint64_t)(place < 0 ? places : place);
    });
  if (!looks && items < WARP * places)
    return for_each(places * run, [=] __device__(int64_t element) {
      int64_t place = quotient(element, run), j = element - place * run;
      T total = 0;
      for (int64_t at = order.find(place); at < items && order.keys[at] == (uint64_t)place; at++)
        total = Merge()(total, term(order.origins[at], j));
      finish(place, j, total);
    });
  return for_each_warp(places * run, [=] __device__(int64_t element, int lane) {
    int64_t place = quotient(element, run), j = element - place * run;
    T total = 0;
    if (looks) {
      for (int64_t i = lane; i < items; i += WARP)
        if (place_of(i) == place) total = Merge()(total, term(i, j));
    } else {
      for (int64_t at = order.find(place) + lane, end = order.find(place + 1); at < end; at += WARP)
        total = Merge()(total, term(order.origins[at], j));
    }
    total = across_lanes(total, Merge());
    if (lane == 0) finish(place, j, total);
  });
}
