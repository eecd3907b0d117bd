# Runs the target NAME once, in the folder and with the variables of the first CTest test that
# starts it. CTest itself may start a process for each case, and a canary must share theirs.
cmake_minimum_required(VERSION 3.19)
include("${OUTPUT}/snowpr/${NAME}.cmake")

macro(subdirs)
endmacro()

function(add_test name command)
  if(command STREQUAL program AND NOT DEFINED first)
    set(first "${name}" PARENT_SCOPE)
    list(FILTER ARGN EXCLUDE REGEX "^--gtest_")
    set(arguments "${ARGN}" PARENT_SCOPE)
  endif()
endfunction()

function(set_tests_properties name)
  if(name STREQUAL first)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "WORKING_DIRECTORY;ENVIRONMENT" "")
    set(variables "${given_ENVIRONMENT}" PARENT_SCOPE)
    if(given_WORKING_DIRECTORY)
      set(folder "${given_WORKING_DIRECTORY}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

include("${folder}/CTestTestfile.cmake" OPTIONAL)
execute_process(COMMAND "${CMAKE_COMMAND}" -E env ${variables} "${program}" ${arguments}
  WORKING_DIRECTORY "${folder}" RESULT_VARIABLE result)
if(result)
  message(FATAL_ERROR "${NAME} ended with: ${result}")
endif()
