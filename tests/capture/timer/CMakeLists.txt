tare_add_python_tests(HELPERS=$<TARGET_FILE_DIR:busy>)
