# Script mode: writes OUTPUT, a C++ file that defines FUNCTION() of base/embedded.h over the files in PATHS.
set(entries "")
foreach(path IN LISTS PATHS)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"

const dspk::EmbeddedFiles& dspk::${FUNCTION}() {
  static const EmbeddedFiles files = {
${entries}  };
  return files;
}
")
