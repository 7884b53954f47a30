/* The options that choose what a selection is compared with. */
#pragma once

#include "cli/options/selection.h"

struct baseline;

/* A child parser whose input is a struct baseline. It goes beside selection_argp. */
extern const struct argp baseline_argp;

/* @selection must outlive the baseline. */
struct baseline *baseline_create(struct selection *selection);
void baseline_destroy(struct baseline *baseline);
DEFINE_RELEASE(baseline, baseline_destroy)

bool baseline_is_given(const struct baseline *baseline);
/* As selection_open(), for both sides. @baseline must outlive them. */
struct error *baseline_open(struct baseline *baseline, struct query *base, struct query *current);
