/* A bounded cache of what a library works out for one shape. */
#pragma once
#include <memory>
#include <string>
#include <unordered_map>

#include "cuda/launch.cuh"

/* The plan for `key`, which must have no padding. A new one is given to prepare(), and not kept if
 * that fails. */
template <class Plan, class Key, class Prepare> Plan *plan_for(const Key &key, Prepare prepare) {
  const size_t most_plans = 8192;
  /* Never destroyed: the libraries may be gone by then. */
  static auto &plans = *new std::unordered_map<std::string, std::unique_ptr<Plan>>;
  std::string bytes((const char *)&key, sizeof key);
  auto found = plans.find(bytes);
  if (found != plans.end()) return found->second.get();
  if (plans.size() == most_plans) plans.clear();
  auto plan = std::make_unique<Plan>();
  return prepare(*plan) ? (plans[bytes] = std::move(plan)).get() : nullptr;
}
