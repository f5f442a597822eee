# Puts object libraries into a product: `library` (and so the command too), or `command` alone.
function(tare_add_part product)
	set_property(GLOBAL APPEND PROPERTY tare_${product}_parts ${ARGN})
endfunction()

# Sets the variable to the objects of every part added to the product so far.
function(tare_part_objects variable product)
	get_property(parts GLOBAL PROPERTY tare_${product}_parts)
	list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
	set(${variable} ${parts} PARENT_SCOPE)
endfunction()

# Adds the folder of each of these CMakeLists.txt files.
function(tare_add_folders)
	foreach(file ${ARGN})
		get_filename_component(folder ${file} DIRECTORY)
		add_subdirectory(${folder})
	endforeach()
endfunction()
