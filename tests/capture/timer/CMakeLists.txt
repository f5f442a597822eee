tare_add_python_tests()
