# What each paper reports, and the claims that the notebooks test.
#
# `results` lists figures by task, model and metric. A claim names a quantity and the range in which it holds:
# a model's metric, or that metric minus `other` model's ("*" for every other) or minus its `other_metrics`.
# `within: m` is the range from m below the published figure upwards. A claim is supported where the 95%
# interval lies inside its range, contradicted where it lies outside, and otherwise inconclusive.
# It is not testable unless its task ran as `needs` says. The margins are this project's, not the papers'.

scaling:
  citation: >-
    Sherifi. Within-Family EfficientNet Scaling under Fixed-Resolution Transfer Learning for Spectral-Domain
    Optical Coherence Tomography Retinal Disease Classification. Manuscript, 2026.
  tasks:
    four classes:
      data: Kermany, 10,933 test scans of 109,309, patient separation unchecked
      needs: {dataset: Kermany, images: 105000}
      results:
        EfficientNet-B0: {accuracy: 0.9593, million_parameters: 4.84, latency_mean_ms: 407.48, latency_median_ms: 345.51, throughput: 2.454}
        EfficientNet-B1: {accuracy: 0.9695, "f1:DRUSEN": 0.8780, million_parameters: 7.37, latency_mean_ms: 512.79, latency_median_ms: 474.43, throughput: 1.950}
        EfficientNet-B2: {million_parameters: 8.63, latency_mean_ms: 479.46, latency_median_ms: 474.48, throughput: 2.086}
        EfficientNet-B3: {million_parameters: 11.71, latency_mean_ms: 544.27, latency_median_ms: 543.42, throughput: 1.837}
        EfficientNet-B4: {million_parameters: 18.73, latency_mean_ms: 683.46, latency_median_ms: 681.20, throughput: 1.463}
        EfficientNet-B5: {million_parameters: 29.70, latency_mean_ms: 844.98, latency_median_ms: 841.37, throughput: 1.183}
        EfficientNet-B6: {million_parameters: 42.28, latency_mean_ms: 971.32, latency_median_ms: 970.17, throughput: 1.030}
        EfficientNet-B7: {accuracy: 0.9673, "f1:DRUSEN": 0.8720, "recall:DRUSEN": 0.9177, million_parameters: 65.54, latency_mean_ms: 1247.88, latency_median_ms: 1232.05, throughput: 0.801}
  claims:
    - {text: B0 reaches its published accuracy, model: EfficientNet-B0, metric: accuracy, within: 0.01}
    - {text: B1 reaches its published accuracy, model: EfficientNet-B1, metric: accuracy, within: 0.01}
    - {text: B1 is the most accurate variant, model: EfficientNet-B1, metric: accuracy, other: "*", above: 0}
    - {text: "B7, nine times the size, gains nothing on B1", model: EfficientNet-B7, metric: accuracy, other: EfficientNet-B1, below: 0.005}
    - {text: B7 finds the most drusen, model: EfficientNet-B7, metric: "recall:DRUSEN", other: "*", above: 0}
    - {text: Drusen is B0's hardest class, model: EfficientNet-B0, metric: "f1:DRUSEN", other_metrics: ["f1:CNV", "f1:DME", "f1:NORMAL"], below: 0}

cataract:
  citation: >-
    EfficientNet-B0-Based Deep Learning Framework for Four-Class Cataract Severity Classification Using
    Fundus Images.
  tasks:
    four grades:
      data: ODIR-5K with the authors' own grades, 585 test photographs of 3,868, split by patient
      needs: {dataset: ODIR-5K with the authors' unpublished grades, images: 3868}
      results:
        Final Frozen: {accuracy: 0.8838, macro_f1: 0.5633, auc: 0.9160}
        Always Normal: {accuracy: 0.8735}  # 511 of the 585
  claims:
    - {text: Final Frozen reaches its published macro F1, model: Final Frozen, metric: macro_f1, within: 0.05}
    - {text: Final Frozen reaches its published AUC, model: Final Frozen, metric: auc, within: 0.02}
    - {text: Final Frozen has the best balance over the grades, model: Final Frozen, metric: macro_f1, other: "*", above: 0}
    - {text: Final Frozen is more accurate than Severe-Focused, model: Final Frozen, metric: accuracy, other: Severe-Focused, above: 0}
    - {text: Final Frozen and Frozen Baseline are alike in accuracy, model: Final Frozen, metric: accuracy, other: Frozen Baseline, above: -0.03, below: 0.03}
    - {text: Final Frozen finds more Moderate eyes than Frozen Baseline, model: Final Frozen, metric: "recall:Moderate", other: Frozen Baseline, above: 0}

neonet:
  citation: "NeoNet: A Novel Deep Learning Model for Retinal Disease Diagnosis and Localization."
  tasks:
    four classes:
      data: OCT-C8's AMD, CNV, DR and NORMAL, the supplied 1,400 test scans of 12,000
      needs: {dataset: OCT-C8, images: 11500}
      results:  # For the networks of its Table 4, the best row.
        NeoNet: {accuracy: 0.995, macro_f1: 0.995, auc: 0.9995}
        LeNet: {accuracy: 0.35, million_parameters: 24.2}
        StandardCNN: {accuracy: 0.985, million_parameters: 44.5}
        CustomCNN: {accuracy: 0.975, million_parameters: 51.6}
        MobileNet: {accuracy: 0.9985, million_parameters: 3.4}
        DenseNet121: {accuracy: 0.996, million_parameters: 7.2}
        InceptionV3: {accuracy: 0.9975, million_parameters: 23.8}
        EfficientNet-B0: {accuracy: 0.999, million_parameters: 5.5}
        MobileNet, fine-tuned: {accuracy: 0.9971}
        EfficientNet-B0, fine-tuned: {accuracy: 0.7014, macro_f1: 0.7052, auc: 0.8873}
        DenseNet121, fine-tuned: {accuracy: 0.985, macro_f1: 0.985, auc: 0.998}
  claims:
    - {text: NeoNet reaches its published accuracy, model: NeoNet, metric: accuracy, within: 0.01}
    - {text: NeoNet is within a point of every other network, model: NeoNet, metric: accuracy, other: "*", above: -0.01}
    - {text: NeoNet is more accurate than CustomCNN, model: NeoNet, metric: accuracy, other: CustomCNN, above: 0}
    - {text: LeNet can't learn the task, model: LeNet, metric: accuracy, below: 0.5}
    - {text: Fine-tuned EfficientNet-B0 does poorly, model: "EfficientNet-B0, fine-tuned", metric: accuracy, below: 0.8}

tuning:
  citation: Bio-Inspired Optimization of Transfer Learning Models for Diabetic Macular Edema Classification.
  tasks:
    four classes:
      data: Kermany v2, apparently its 968 supplied test scans of 84,495
      needs: {dataset: Kermany v2, images: 80000}
      results:  # Tables 6 and 8. Table 6 repeats one kappa for every model, so it is left out.
        InceptionV3: {accuracy: 0.90, macro_f1: 0.90, mcc: 0.87}
        MobileNetV2: {accuracy: 0.91, macro_f1: 0.91, mcc: 0.88}
        DenseNet121: {accuracy: 0.90, macro_f1: 0.90, mcc: 0.87}
        VGG16: {accuracy: 0.88, macro_f1: 0.87, mcc: 0.84}
        VGG19: {accuracy: 0.88, macro_f1: 0.88, mcc: 0.84}
        ResNet50: {accuracy: 0.48, macro_f1: 0.32, mcc: 0.26}
        EfficientNet-B7: {accuracy: 0.25, macro_f1: 0.10, mcc: 0.0}
        EfficientNetV2-S: {accuracy: 0.53, macro_f1: 0.43, mcc: 0.41}
        InceptionV3, tuned: {accuracy: 0.896, macro_f1: 0.8967, mcc: 0.8727}
    DME against normal:
      data: Kermany v2's DME and NORMAL, apparently its 484 supplied test scans
      needs: {dataset: Kermany v2, images: 35000}
      results:  # Table 5
        InceptionV3: {accuracy: 0.98, macro_f1: 0.98, mcc: 0.963}
        MobileNetV2: {accuracy: 0.98, macro_f1: 0.98, mcc: 0.951}
        DenseNet121: {accuracy: 0.96, macro_f1: 0.96, mcc: 0.704}
        VGG16: {accuracy: 0.94, macro_f1: 0.94, mcc: 0.894}
        VGG19: {accuracy: 0.92, macro_f1: 0.92, mcc: 0.845}
        ResNet50: {accuracy: 0.63, macro_f1: 0.58, mcc: 0.379}
        EfficientNet-B7: {accuracy: 0.50, macro_f1: 0.33, mcc: 0.0}
        EfficientNetV2-S: {accuracy: 0.77, macro_f1: 0.76, mcc: 0.600}
    pooled:
      data: Kermany v2 with OCT-C8, which share identical scans
      needs: {dataset: Kermany v2 + OCT-C8, images: 90000}
      results:  # Tables 7, 8 and 10
        InceptionV3: {accuracy: 0.909, macro_f1: 0.9086, mcc: 0.8822}
        MobileNetV2: {accuracy: 0.897, macro_f1: 0.8956, mcc: 0.8664}
        DenseNet121: {accuracy: 0.809, macro_f1: 0.804, mcc: 0.755}
        VGG16: {accuracy: 0.7855, macro_f1: 0.772, mcc: 0.7256}
        VGG19: {accuracy: 0.7736, macro_f1: 0.7654, mcc: 0.7109}
        ResNet50: {accuracy: 0.446, macro_f1: 0.3008, mcc: 0.230}
        EfficientNet-B7: {accuracy: 0.25, macro_f1: 0.10, mcc: 0.0}
        EfficientNetV2-S: {accuracy: 0.4882, macro_f1: 0.3677, mcc: 0.328}
        InceptionV3, tuned: {accuracy: 0.913, macro_f1: 0.908, mcc: 0.881}
        InceptionV3, dropout: {accuracy: 0.7842, macro_f1: 0.7787, mcc: 0.7199}
        MobileNetV2, dropout: {accuracy: 0.8003, macro_f1: 0.7943, mcc: 0.743}
    external:
      data: OCTDL's DME and normal scans
      needs: {dataset: OCTDL, images: 450}
      results:
        InceptionV3: {accuracy: 0.9278}
  claims:
    - {text: InceptionV3 tells DME from normal as published, task: DME against normal, model: InceptionV3, metric: accuracy, within: 0.02}
    - {text: InceptionV3 reaches its published accuracy on four classes, model: InceptionV3, metric: accuracy, within: 0.02}
    - {text: InceptionV3 is more accurate than MobileNetV2, model: InceptionV3, metric: accuracy, other: MobileNetV2, above: 0}
    - {text: The swarm improves InceptionV3, model: "InceptionV3, tuned", metric: accuracy, other: InceptionV3, above: 0}
    - {text: "Tuned, InceptionV3 reaches about 95%", model: "InceptionV3, tuned", metric: accuracy, above: 0.94}
    - {text: ResNet50 fails at this task, model: ResNet50, metric: accuracy, below: 0.6}
    - {text: EfficientNet-B7 fails at this task, model: EfficientNet-B7, metric: accuracy, below: 0.6}
    - {text: Dropout costs InceptionV3 many points, task: pooled, model: "InceptionV3, dropout", metric: accuracy, other: InceptionV3, below: -0.05}
    - {text: InceptionV3 holds at another clinic, task: external, model: InceptionV3, metric: accuracy, within: 0.03}
