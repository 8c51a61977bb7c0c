---
install_units: /etc/systemd/system
install_script: /etc/etcd_health/textfile.sh
install_metrics: "{{ etcd_health_textfile_dir }}/etcd_health.prom"
install_is_present: "{{ etcd_health_state == 'present' }}"
install_timer_word: "{{ etcd_health_timer | string | lower }}"
install_timer_on: "{{ install_timer_word in ['true', 'yes', 'on', '1'] }}"
install_timer_off: "{{ install_timer_word in ['false', 'no', 'off', '0'] }}"
