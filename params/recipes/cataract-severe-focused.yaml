# Classes run from mildest to most severe, so the last class is Severe.
extends: cataract-frozen-baseline
name: Severe-Focused
repeat_last_class: 4
assumed:
  - Severe-Focused has a frozen backbone, and shows each Severe image four times as often
