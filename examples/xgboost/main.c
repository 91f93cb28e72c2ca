// XGBoost from C, with a step for each boosting round. The lines marked "added" are all that stepprof needs.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepprof/stepprof.h>  // added
#include <xgboost/c_api.h>

enum { kRounds = 50, kRoundsBetweenValidations = 10, kRows = 10000, kFeatures = 8 };

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "xgboost_example: %s\n", XGBGetLastError());
  exit(EXIT_FAILURE);
}

// Random points in a cube, labelled by whether their first three coordinates lie in a ball.
static DMatrixHandle make_data(void) {
  static float points[kRows][kFeatures];
  static float labels[kRows];
  for (int row = 0; row < kRows; ++row) {
    float* point = points[row];
    for (int column = 0; column < kFeatures; ++column) point[column] = 2 * (float)rand() / (float)RAND_MAX - 1;
    labels[row] = point[0] * point[0] + point[1] * point[1] + point[2] * point[2] < 1 ? 1.0F : 0.0F;
  }
  DMatrixHandle data = NULL;
  check(XGDMatrixCreateFromMat(&points[0][0], kRows, kFeatures, NAN, &data));
  check(XGDMatrixSetFloatInfo(data, "label", labels, kRows));
  return data;
}

static void validate(BoosterHandle booster, int round, DMatrixHandle data) {
  const char* name = "validation";
  const char* report = NULL;
  check(XGBoosterEvalOneIter(booster, round, &data, &name, 1, &report));
  puts(report);
}

int main(void) {
  DMatrixHandle training = make_data();
  DMatrixHandle validation = make_data();
  BoosterHandle booster = NULL;
  check(XGBoosterCreate(&training, 1, &booster));
  check(XGBoosterSetParam(booster, "objective", "binary:logistic"));
  check(XGBoosterSetParam(booster, "tree_method", "hist"));

  for (int round = 0; round < kRounds; ++round) {
    stepprof_begin_step(round);  // added
    check(XGBoosterUpdateOneIter(booster, round, training));
    stepprof_end_step();  // added

    if ((round + 1) % kRoundsBetweenValidations == 0) {
      stepprof_push(STEPPROF_KIND_ASIDE, "validation");  // added, optional: names the time between steps
      validate(booster, round, validation);
      stepprof_pop();  // added, optional
    }
  }

  check(XGBoosterFree(booster));
  check(XGDMatrixFree(validation));
  check(XGDMatrixFree(training));
  return 0;
}
