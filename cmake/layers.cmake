# The layers of src/. Every build runs this script, and stops at an #include that breaks a rule:
# - A folder includes only from the folders that its line names, and those all come above it here.
# - It includes only a header that is named for its folder, such as count/events/events.h.
#   In base/ and os/ each header is a tool of its own, and any may be included.
# - A header in another folder goes by its path from src/.
# - The translator's engine and observers know no system, and the engine no particular observer.
set(layers
	"base:"
	"os: base"
	"output: base os"
	"pmu:"
	"model:"
	"ports: os pmu model"
	"driver: pmu ports"
	"results: base os"
	"symbols: base os"
	"recording: base os symbols"
	"soft: os"
	"count: base os pmu ports driver results soft"
	"vpmu: base os model soft"
	"launch: base os pmu results soft count vpmu"
	"explain: base os output model count"
	"capture: base os results symbols recording soft count launch"
	"report: base os output results symbols recording"
	"stat: base os output results count launch"
	"bench: base os output results symbols count launch"
	"doctor: base os output pmu model ports results count vpmu explain bench"
	"run: base os output model results symbols count vpmu launch explain"
	"cli: base os output model results recording count vpmu launch explain capture report stat bench doctor run")
# Each port and the driver's protocol is an interface by itself.
set(open_headers "^(base|os|ports)/|^driver/protocol\\.h$")
# Users copy this port beside the core and the model.
set(copied_files "^ports/port_model\\.[ch]$")

cmake_policy(VERSION 3.16)
get_filename_component(src ${CMAKE_CURRENT_LIST_DIR}/../src ABSOLUTE)

function(check_seams file name)
	get_filename_component(place ${file} DIRECTORY)
	set(portable "^(std[a-z]+\\.h|cpuid\\.h|Zydis/.*|soft/(soft\\.h|hosts/hosts\\.h|engine/.*|observers/.*))$")
	if(NOT file MATCHES "^soft/(engine/|observers/|hosts/hosts\\.h)" OR EXISTS ${src}/${place}/${name})
		return()
	elseif(NOT name MATCHES "${portable}")
		set(fault "ask for what it needs in soft/hosts/hosts.h")
	elseif(file MATCHES "^soft/engine/" AND name MATCHES "^soft/observers/.*/")
		set(fault "add a hook to soft/observers/observers.h")
	else()
		return()
	endif()
	set_property(GLOBAL APPEND_STRING PROPERTY faults " src/${file} includes ${name}: ${fault}\n")
endfunction()

function(check_include file name folder uses)
	get_filename_component(place ${file} DIRECTORY)
	string(REGEX MATCH "^[^/]*" owner ${name})
	if(name MATCHES "\\.\\." OR NOT (EXISTS ${src}/${place}/${name} OR EXISTS ${src}/${name}))
		set(fault "write its path from src/")
	elseif(EXISTS ${src}/${place}/${name} OR owner STREQUAL folder)
		return()
	elseif(NOT owner IN_LIST uses)
		set(fault "${folder}/ may not use ${owner}/")
	elseif(name MATCHES "${open_headers}")
		return()
	else()
		string(REGEX MATCH "([^/]+)/([^/]+)\\.h$" ending ${name})
		if(ending AND CMAKE_MATCH_1 STREQUAL CMAKE_MATCH_2)
			return()
		endif()
		set(fault "only the header that is named for a folder is for others")
	endif()
	set_property(GLOBAL APPEND_STRING PROPERTY faults " src/${file} includes ${name}: ${fault}\n")
endfunction()

set(known "")
foreach(layer ${layers})
	string(REGEX MATCHALL "[a-z]+" uses ${layer})
	list(POP_FRONT uses folder)
	foreach(used ${uses})
		if(NOT used IN_LIST known)
			message(FATAL_ERROR "${folder}/ uses ${used}/, which is not listed above it")
		endif()
	endforeach()
	list(APPEND known ${folder})

	file(GLOB_RECURSE files RELATIVE ${src} ${src}/${folder}/*.[chS] ${src}/${folder}/*.inc)
	list(FILTER files EXCLUDE REGEX "${copied_files}")
	foreach(file ${files})
		file(STRINGS ${src}/${file} lines REGEX "^[ \t]*#[ \t]*include")
		foreach(line ${lines})
			string(REGEX MATCH "([\"<])([^\">]+)" name ${line})
			check_seams(${file} ${CMAKE_MATCH_2})
			if(CMAKE_MATCH_1 STREQUAL "\"" OR EXISTS ${src}/${CMAKE_MATCH_2})
				check_include(${file} ${CMAKE_MATCH_2} ${folder} "${uses}")
			endif()
		endforeach()
	endforeach()
endforeach()

file(GLOB folders RELATIVE ${src} ${src}/*/CMakeLists.txt)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_ITEM folders ${known})
if(folders)
	message(FATAL_ERROR "Give src/${folders} its line in ${CMAKE_CURRENT_LIST_FILE}")
endif()
get_property(faults GLOBAL PROPERTY faults)
if(faults)
	message(FATAL_ERROR "These break the rules in ${CMAKE_CURRENT_LIST_FILE}:\n${faults}")
endif()
