/* CUB's sort. */
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>
#include <vector>

using namespace emulation;

cudaError_t cub::DeviceRadixSort::SortPairs(void *workspace, size_t &workspace_bytes,
                                            const uint64_t *keys, uint64_t *sorted_keys,
                                            const int32_t *values, int32_t *sorted_values,
                                            int64_t count, int first_bit, int end_bit,
                                            cudaStream_t stream) {
  size_t needed = 12 * count + 1;
  if (!workspace) workspace_bytes = needed;
  if (!workspace) return cudaSuccess;
  require(workspace_bytes >= needed, "SortPairs: the workspace is small");
  require(keys != sorted_keys && values != sorted_values, "SortPairs cannot sort in place");
  require(0 <= first_bit && first_bit < end_bit && end_bit <= 64, "SortPairs: wrong bits");
  on_device(stream, [=] {
    require_device(workspace, needed);
    require_device(keys, 8 * count), require_device(sorted_keys, 8 * count);
    require_device(values, 4 * count), require_device(sorted_values, 4 * count);
    memset(workspace, 0xff, needed);
    auto bits = [=](int64_t i) { return keys[i] << (64 - end_bit) >> (64 - end_bit + first_bit); };
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [=](int64_t a, int64_t b) { return bits(a) < bits(b); });
    for (int64_t i = 0; i < count; i++)
      sorted_keys[i] = keys[order[i]], sorted_values[i] = values[order[i]];
  });
  return cudaSuccess;
}
