/* Gaussian mixtures and k-means against scikit-learn's values. */
#include <jansson.h>

#include "check.h"

enum { SAMPLES = 300, COMPONENTS = 3 };
static const double TOLERANCE = 1e-9;

static double number(const json_t *object, const char *key) {
  assert_true(json_is_number(json_object_get(object, key)));
  return json_number_value(json_object_get(object, key));
}

static void read_list(const json_t *object, const char *key, double *values, size_t count) {
  const json_t *list = json_object_get(object, key);
  assert_int_equal(json_array_size(list), count);
  for (size_t i = 0; i < count; i++) values[i] = json_number_value(json_array_get(list, i));
}

static void assert_list(const double *actual, const json_t *object, const char *key) {
  double expected[COMPONENTS];
  read_list(object, key, expected, COMPONENTS);
  for (int c = 0; c < COMPONENTS; c++) assert_near(actual[c], expected[c], TOLERANCE);
}

static void fit_matches_golden_values(void **state) {
  (void)state;
  json_t *golden = json_load_file("tests/golden/gmm.json", 0, NULL);
  const json_t *init = json_object_get(golden, "init"), *runs = json_object_get(golden, "runs");
  double x[SAMPLES], least = number(golden, "reg_covar");
  read_list(golden, "x", x, SAMPLES);
  assert_int_equal(json_array_size(runs), 3);
  for (size_t i = 0; i < json_array_size(runs); i++) {
    const json_t *run = json_array_get(runs, i);
    hm_mixture mixture = {.components = COMPONENTS};
    read_list(init, "weights", mixture.weight, COMPONENTS);
    read_list(init, "means", mixture.mean, COMPONENTS);
    read_list(init, "variances", mixture.variance, COMPONENTS);
    assert_true(hm_mixture_fit(&mixture, x, SAMPLES, least, (int)number(run, "iterations"), 0));
    assert_list(mixture.weight, run, "weights");
    assert_list(mixture.mean, run, "means");
    assert_list(mixture.variance, run, "variances");
    assert_near(mixture.log_likelihood, number(run, "lower_bound"), TOLERANCE);
    assert_true(hm_mixture_fit(&mixture, x, SAMPLES, least, 1, 0));
    assert_near(mixture.log_likelihood, number(run, "mean_log_likelihood"), TOLERANCE);
  }
  json_decref(golden);
}

static void kmeans_matches_golden_values(void **state) {
  (void)state;
  json_t *golden = json_load_file("tests/golden/clustering.json", 0, NULL);
  const json_t *kmeans = json_object_get(golden, "kmeans");
  hm_mixture mixture = {.components = COMPONENTS};
  double x[SAMPLES], labels[SAMPLES], members[COMPONENTS] = {0}, least = 1e-6, inertia = 0;
  read_list(golden, "x", x, SAMPLES);
  read_list(kmeans, "labels", labels, SAMPLES);
  read_list(kmeans, "init", mixture.mean, COMPONENTS);
  assert_true(hm_mixture_kmeans(&mixture, x, SAMPLES, least));
  assert_list(mixture.mean, kmeans, "centers");
  for (int i = 0; i < SAMPLES; i++) members[(int)labels[i]]++;
  for (int c = 0; c < COMPONENTS; c++) {
    assert_near(mixture.weight[c], members[c] / SAMPLES, TOLERANCE);
    inertia += members[c] * (mixture.variance[c] - least);
  }
  assert_near(inertia, number(kmeans, "inertia"), TOLERANCE);
  json_decref(golden);
}

static void a_start_without_weight_is_refused(void **state) {
  (void)state;
  hm_mixture mixture = {.components = 2};
  assert_false(hm_mixture_fit(&mixture, (double[]){1, 2}, 2, 1e-6, 10, 0));
  assert_error("must be positive");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(fit_matches_golden_values),
                                     cmocka_unit_test(kmeans_matches_golden_values),
                                     cmocka_unit_test(a_start_without_weight_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
