pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

target_sources(uvscope PRIVATE
  allow.c
  annotations.c
  baseline.c
  budget.c
  budget_file.c
  check.c
  doubts.c
  explain.c
  figures.c
  judge.c
  junit.c
  markdown.c
  own_waits.c
  publish.c
  reading.c
  run.c
  saved_figures.c
  text.c
  trial.c
  verdict.c)
target_link_libraries(uvscope PRIVATE PkgConfig::INIH)
