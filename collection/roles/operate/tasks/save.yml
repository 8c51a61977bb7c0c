---
- name: Back up on one host
  when: inventory_hostname == operate_plan.backup_host
  vars:
    operate_host: "{{ operate_plan.backup_host }}"
    operate_draft: "{{ etcd_backup_dir }}/.{{ operate_plan.backup_name }}.unverified"
  block:
    - name: Save
      ansible.builtin.import_tasks: act.yml
      vars:
        operate_title: Save a snapshot under a hidden name
        operate_action: save
        operate_with: {draft: "{{ operate_draft }}"}

    - name: Verify that etcd would restore it
      etcd_ops.health.etcd_health:
        require: restorable
        snapshot: "{{ operate_draft }}"
        scan_timeout: "{{ etcd_wait }}"
        fail_on: snapshot_unverified
      register: operate_verified
      failed_when: false

    - name: Keep or discard
      ansible.builtin.import_tasks: act.yml
      vars:
        operate_title: Give it its name if it is sound, and else remove it
        operate_action: "{{ 'keep' if operate_verified.rc | default(2) == 0 else 'discard' }}"
        operate_with: {draft: "{{ operate_draft }}", file: "{{ etcd_backup_dir }}/{{ operate_plan.backup_name }}"}

    - name: Stop unless there is a backup
      ansible.builtin.assert:
        that: operate_verified.rc | default(2) == 0
        success_msg: >-
          Saved {{ etcd_backup_dir }}/{{ operate_plan.backup_name }}, with {{ operate_verified.snapshot['keys'] | default(0) }}
          keys at revision {{ operate_verified.snapshot.revision | default(0) }}.
        fail_msg: No backup was kept. {{ operate_verified.msg }}
