add_unit_test(live uvscope_analyzer)
foreach(source cli/cli.c live/follow.c live/forget.c live/window.c)
  target_sources(test_live PRIVATE ${PROJECT_SOURCE_DIR}/tools/${source})
endforeach()
