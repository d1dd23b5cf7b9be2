# edgesvm_add_model(TARGET NAME MODEL [SELF_TEST])
#
# Lets TARGET include "NAME.h", which is exported from the file MODEL, and again whenever that file changes.
find_program(EDGESVM edgesvm REQUIRED)

function(edgesvm_add_model target name model)
  cmake_parse_arguments(PARSE_ARGV 3 option SELF_TEST "" "")
  get_filename_component(model "${model}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_models")
  set(command "${EDGESVM}" export "${model}" --name ${name} -o "${folder}/${name}.h")
  if(option_SELF_TEST)
    list(APPEND command --self-test)
  endif()
  add_custom_command(OUTPUT "${folder}/${name}.h" COMMAND ${command} DEPENDS "${model}" "${EDGESVM}" VERBATIM)
  target_sources(${target} PRIVATE "${folder}/${name}.h")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
