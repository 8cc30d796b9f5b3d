// The report for programs. docs/json.md describes it.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "summary/load.h"

json_t *json_report(const struct summary *summary);

// Writes it and releases it.
void json_print(json_t *json, FILE *file);

// Null for NAN.
json_t *json_figure(double value);
json_t *json_milliseconds(double nanoseconds);
// ISO 8601 in UTC; null for 0.
json_t *json_clock(int64_t time);
// Null for NULL.
json_t *json_frame(const struct frame *frame);
json_t *json_stall(const struct stall *stall);
json_t *json_finding(const struct finding *finding);
