// A verdict for people, for test reporters, and for GitHub.
#pragma once

#include <stdio.h>

#include "summary/gate/verdict.h"

void write_text(const struct verdict *verdict, FILE *file);
void write_json(const struct verdict *verdict, FILE *file);
void write_junit(const struct verdict *verdict, FILE *file);
void write_markdown(const struct verdict *verdict, FILE *file);
// Workflow commands of GitHub Actions.
void write_annotations(const struct verdict *verdict, FILE *file);
