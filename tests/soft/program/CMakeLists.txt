# Whole programs under `tare stat`. The Python modules say what each group shows.

# The subjects take none of the build's flags: a sanitizer's runtime would change what they do.
function(add_subject output source)
	add_custom_command(OUTPUT ${output}
		COMMAND ${CMAKE_C_COMPILER} -o ${output} ${source} ${ARGN}
		DEPENDS ${source} ${includes} VERBATIM)
	set(subjects ${subjects} ${output} PARENT_SCOPE)
endfunction()

set(bare -nostdlib)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
	list(APPEND bare -fno-integrated-as)
endif()

file(GLOB includes CONFIGURE_DEPENDS asm/*.inc)
file(GLOB sources CONFIGURE_DEPENDS asm/*.S)
foreach(source ${sources})
	get_filename_component(name ${source} NAME_WE)
	add_subject(${name} ${source} ${bare} -static)
	add_subject(${name}-pie ${source} ${bare} -static-pie)
endforeach()

set(patterns ${CMAKE_CURRENT_SOURCE_DIR}/patterns/patterns.S)
foreach(name half_of_l1 all_of_l1 twice_l1 twice_l1_by_words twice_llc eight_in_a_set
	nine_in_a_set stores hot_line rep_copy small_code large_code
	random_branch periodic_branch returns fixed_target random_target)
	add_subject(pattern-${name} ${patterns} ${bare} -static -Wl,-e,${name}_alone)
endforeach()
add_subject(patterns.o ${patterns} ${bare} -c)

set(c ${CMAKE_CURRENT_SOURCE_DIR}/c)
set(hosted -O1 -D_GNU_SOURCE -pthread)
foreach(name cancel describe_self hidden_inputs many_threads own_file sandbox near_code no_writable_code
	patch reload spawn)
	add_subject(${name} ${c}/${name}.c ${hosted} -fexceptions -ldl)
endforeach()
foreach(link no-pie static static-pie)
	add_subject(describe_self-${link} ${c}/describe_self.c ${hosted} -fPIE -${link})
endforeach()
add_subject(crash ${c}/crash.c -O0 -g -D_GNU_SOURCE -pthread)
add_subject(patchable.so ${c}/patchable.c -shared -fPIC -nostartfiles)
add_subject(library_work ${c}/library_work.c ${hosted} -static -lm)
foreach(answer 1 2)
	add_subject(plugin${answer}.so ${c}/plugin.c -shared -fPIC -DANSWER=${answer})
endforeach()
add_custom_target(program_subjects ALL DEPENDS ${subjects})

# Never linked: it puts the subjects' sources under the project's warnings and lint.
file(GLOB sources CONFIGURE_DEPENDS c/*.c)
add_library(program_subject_sources OBJECT ${sources})

add_executable(program_step_counter step_counter.c)
set_target_properties(program_step_counter PROPERTIES OUTPUT_NAME step_counter)

add_executable(program_regions patterns/regions.c patterns.o)
add_dependencies(program_regions program_subjects)
set_target_properties(program_regions PROPERTIES OUTPUT_NAME regions ENABLE_EXPORTS ON)
target_link_libraries(program_regions PRIVATE tare_shared ${CMAKE_DL_LIBS})

add_executable(program_elf_fuzz elf_fuzz.c ${src}/soft/hosts/linux/program/launcher/image.c)
target_link_libraries(program_elf_fuzz PRIVATE test_sanitized)
tare_add_test(elf_fuzz program_elf_fuzz)

tare_add_python_tests()
# It has three of CPython's modules, and much of their time is sleep.
set_tests_properties(soft.program.cpython PROPERTIES TIMEOUT 1800)
