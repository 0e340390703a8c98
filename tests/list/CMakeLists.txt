gillnet_add_test(list SOURCES test_list.c)
