---
# Runs on the surviving host. It leaves etcd stopped, with a cluster of one made from the snapshot.
# Everything happens inside the data directory, which may be a disk of its own: there a move is a rename.
- name: Look for a log outside the data directory
  ansible.builtin.command: grep '^ETCD_WAL_DIR=.' /etc/etcd.env
  register: etcd_health_wal_dir
  changed_when: false
  check_mode: false
  failed_when: etcd_health_wal_dir.rc not in [0, 1]

- name: Stop if etcd would replay the old log over the restored data
  ansible.builtin.fail:
    msg: >-
      /etc/etcd.env has {{ etcd_health_wal_dir.stdout }}, and this restore replaces only the data directory.
      Restore by hand, with --wal-dir. The data of etcd was not changed.
  when: etcd_health_wal_dir.rc == 0

# etcdutl exists from 3.5, and etcdctl restores up to 3.5. The host may have another version than the inventory names.
- name: Ask etcdutl and etcdctl whether they can restore
  ansible.builtin.command:
    argv: ["{{ bin_dir }}/{{ item }}", snapshot, restore, --help]
  environment:
    ETCDCTL_API: "3"
  loop: [etcdutl, etcdctl]
  register: etcd_health_help
  changed_when: false
  check_mode: false
  failed_when: false

- name: Choose the tool, and a new name for the old data
  ansible.builtin.set_fact:
    # An etcdctl without the command prints other help, and also exits with 0.
    etcd_health_restorers: >-
      {{ etcd_health_help.results | selectattr('rc', 'eq', 0) | selectattr('stdout', 'search', '--data-dir')
         | map(attribute='item') | list }}
    etcd_health_old_data: "{{ etcd_data_dir }}/member.before-restore-{{ now(utc=true, fmt='%Y%m%dT%H%M%SZ') }}"
    etcd_health_restoring: "{{ etcd_data_dir }}/restoring"

- name: Stop if neither can
  ansible.builtin.fail:
    msg: >-
      {{ bin_dir }}/etcdutl is missing or does not run, and {{ bin_dir }}/etcdctl cannot restore a snapshot.
      Copy etcdutl from the release of etcd that this host runs, and run the play again. The data of etcd was not changed.
  when: etcd_health_restorers | length == 0

- name: Check that the snapshot can be restored
  etcd_ops.health.etcd_health:
    require: restorable
    snapshot: "{{ etcd_health_snapshot }}"
  # In check mode Kubespray has not put it there.
  when: not ansible_check_mode

- name: Restore beside the old data
  block:
    - name: Remove what an interrupted restore left
      ansible.builtin.file:
        path: "{{ etcd_health_restoring }}"
        state: absent

    - name: Restore the snapshot
      ansible.builtin.command:
        argv:
          - "{{ bin_dir }}/{{ etcd_health_restorers | first }}"
          - snapshot
          - restore
          - "{{ etcd_health_snapshot }}"
          - --data-dir={{ etcd_health_restoring }}
          - --name={{ etcd_member_name }}
          - --initial-advertise-peer-urls={{ etcd_peer_url }}
          - --initial-cluster={{ etcd_member_name }}={{ etcd_peer_url }}
          - --initial-cluster-token=k8s_etcd
      environment:
        ETCDCTL_API: "3"
      register: etcd_health_restore
      changed_when: true
      failed_when: false

    - name: Stop if that failed
      ansible.builtin.fail:
        msg: >-
          {{ etcd_health_restorers | first }} could not restore {{ etcd_health_snapshot }}.
          etcd was not stopped, and its data was not changed. The error was:
          {{ etcd_health_restore.stderr | regex_search('(?m)^(Error|panic): .*') or etcd_health_restore.stderr or etcd_health_restore.msg }}
      when: etcd_health_restore.rc != 0

    - name: Stop the member
      ansible.builtin.systemd_service:
        name: etcd
        state: stopped

    - name: Move the old data aside
      ansible.builtin.command:
        argv: [mv, -T, "{{ etcd_data_dir }}/member", "{{ etcd_health_old_data }}"]
        removes: "{{ etcd_data_dir }}/member"
      register: etcd_health_moved

    - name: Move the restored data into its place
      ansible.builtin.command:
        argv: [mv, -T, "{{ etcd_health_restoring }}/member", "{{ etcd_data_dir }}/member"]
      changed_when: true
  always:
    # After a failure it may be what fills the disk.
    - name: Remove the restore's directory
      ansible.builtin.file:
        path: "{{ etcd_health_restoring }}"
        state: absent
