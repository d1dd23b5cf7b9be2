cmake_minimum_required(VERSION 3.20)
project(two_models C)
include(edgesvm.cmake)

set(SIMULATED "${CMAKE_CURRENT_BINARY_DIR}/simulated" CACHE PATH "Where the simulated motor's files go")
set(WATCH_MODEL "${SIMULATED}/watch.esvm" CACHE FILEPATH "A one-class model of recordings")
set(FAULT_MODEL "${SIMULATED}/motor.esvm" CACHE FILEPATH "A model of the same signal that names faults")
set(DATA "${SIMULATED}/test" CACHE PATH "Recordings to replay")

add_executable(two_models main.c "${CMAKE_CURRENT_BINARY_DIR}/replay.h")
target_compile_features(two_models PRIVATE c_std_11)
target_include_directories(two_models PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
edgesvm_add_model(two_models watch "${WATCH_MODEL}" SELF_TEST)
edgesvm_add_model(two_models fault "${FAULT_MODEL}" SELF_TEST)

# The rest stands in for your models and your sensor.
add_custom_command(
  OUTPUT "${SIMULATED}/motor.esvm"
  COMMAND "${EDGESVM}" demo -o "${SIMULATED}"
  VERBATIM)
add_custom_command(
  OUTPUT "${SIMULATED}/watch.esvm"
  COMMAND "${EDGESVM}" train "${SIMULATED}/train/healthy" --one-class --window 1024 --jobs 1
          --set n_features=16 -o "${SIMULATED}/watch.esvm"
  DEPENDS "${SIMULATED}/motor.esvm"
  VERBATIM)
if(DATA STREQUAL "${SIMULATED}/test")
  set(data_source "${SIMULATED}/motor.esvm")
  set(notice "The replayed signal is simulated. No motor was measured.")
else()
  set(data_source "${DATA}")
endif()
add_custom_command(
  OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/replay.h"
  COMMAND "${EDGESVM}" export "${FAULT_MODEL}" "${DATA}" --target replay -o replay.h
  DEPENDS "${FAULT_MODEL}" "${data_source}"
  VERBATIM)
add_custom_target(run COMMAND "${CMAKE_COMMAND}" -E echo "${notice}" COMMAND two_models VERBATIM)
