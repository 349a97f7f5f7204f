/* Stands in for the macOS header. */
typedef enum { QOS_CLASS_USER_INTERACTIVE = 0x21 } qos_class_t;

int pthread_set_qos_class_self_np(qos_class_t qos_class, int relative_priority);
